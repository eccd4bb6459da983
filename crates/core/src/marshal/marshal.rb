module Marshal
  MAJOR_VERSION = 4
  MINOR_VERSION = 8

  def dump(object, target = (no_target = true), depth = (no_depth = true; nil))
    target, depth, no_target = nil, target, true if no_depth && Integer === target
    raise TypeError, "instance of IO needed" unless no_target || Primitive.responds_to?(target, :write)

    target.binmode if !no_target && Primitive.responds_to?(target, :binmode)
    bytes = Primitive.marshal_dump(object, depth || -1)
    return bytes if no_target

    target.write(bytes)
    target
  end
  module_function :dump

  class << self
    def load(source, filter = nil, freeze: false)
      text = Primitive.try_str(source)
      unless text
        readable = Primitive.responds_to?(source, :getbyte) && Primitive.responds_to?(source, :read)
        raise TypeError, "instance of IO needed" unless readable

        source.binmode if Primitive.responds_to?(source, :binmode)
      end
      Primitive.marshal_load(text || source, filter, freeze)
    end
    alias restore load
  end
end

class << Primitive
  def marshal_exception_fields
    %i[receiver key name args errno status signo result reason exit_value tag value path cause]
  end

  # The hidden state of a built-in object, under the names that CRuby writes.
  def marshal_fields(object)
    case object
    when Range
      low, high, exclusive = range_parts(object)
      { excl: exclusive, begin: low, end: high }
    when Set
      { "@hash": Primitive.hash_set_default(Primitive.hash_copy(Primitive.set_table(object)), false, false) }
    when Exception
      names = marshal_exception_fields
      names -= [:receiver] if NameError === object || FrozenError === object
      fields = names.to_h { |name| [name, Primitive.ivar(object, name)] }.compact
      { mesg: Primitive.ivar(object, :message), bt: Exception.instance_method(:backtrace).bind_call(object), **fields }
    when IO, MatchData then raise TypeError, "can't dump #{Primitive.class_name(object)}"
    else raise TypeError, "no _dump_data is defined for class #{Primitive.class_name(object)}"
    end
  end

  # The reverse of `marshal_fields`. Removes from `fields` a visible name that it uses.
  def marshal_restore(object, fields)
    case object
    when Range then Primitive.range_initialize(object, fields[:begin], fields[:end], fields[:excl])
    when Set
      table = Primitive.to_hash(fields.delete(:@hash))
      Primitive.set_ivar(object, :table, hash_map_values(Primitive.hash_copy(table)) { true })
    else
      raise ArgumentError, "circular causes" if Primitive.identical?(fields[:cause], object)

      Primitive.set_ivar(object, :message, fields[:mesg])
      Exception.instance_method(:set_backtrace).bind_call(object, fields[:bt])
      fields.slice(*marshal_exception_fields).each { |name, value| Primitive.set_ivar(object, name, value) }
    end
  end

  def marshal_restore_number(number, parts)
    kind = Primitive.class_name(number).downcase
    parts = Primitive.to_ary(parts)
    raise ArgumentError, "marshaled #{kind} must have an array whose length is 2 but #{parts.size}" if parts.size != 2

    if Rational === number
      raise TypeError, "not an integer" unless parts.all?(Integer)

      reduced = Primitive.rational(*parts)
      Primitive.set_ivar(number, :numerator, reduced.numerator)
      Primitive.set_ivar(number, :denominator, reduced.denominator)
    else
      Primitive.set_ivar(number, :real, parts[0])
      Primitive.set_ivar(number, :imaginary, parts[1])
    end
    Primitive.freeze(number)
  end

  def marshal_regexp_parts(regexp) = [regexp.source.dup.force_encoding(regexp.encoding), regexp.options]
end
