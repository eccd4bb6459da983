class Data
  class << self
    undef_method :new

    def define(*members, &body)
      members = Primitive.struct_member_names(members)
      writer = members.find { |member| member.end_with?("=") }
      raise ArgumentError, "invalid data member: #{writer}" if writer

      data = Primitive.struct_class(self, members, nil)
      class << data
        def new(*values, **keywords, &block)
          Primitive.data_plain_new(self, values, keywords) || Primitive.data_new(self, values, keywords, &block)
        end
        alias [] new
        def members = Primitive.struct_members(self).dup
        undef_method :define
      end
      members.zip(Primitive.struct_layout(data)[1]) { |member, slot| Primitive.define_reader(data, member, slot) }
      inherited(data)
      data.class_eval(&body) if body
      data
    end
  end

  def initialize(keywords = {})
    Primitive.check_frozen(self)
    Kernel.raise ArgumentError, "wrong number of arguments (given 1, expected 0)" unless Hash === keywords
    return if Primitive.data_fill(self, keywords)

    keywords = keywords.transform_keys { |key| Primitive.data_key(key) }
    missing = Primitive.struct_members(self) - keywords.keys.map(&:to_sym)
    unless missing.empty?
      Kernel.raise ArgumentError, "missing keyword#{'s' if missing.size > 1}: #{missing.map(&:inspect).join(', ')}"
    end
    Primitive.struct_fill(self, [])
    Primitive.struct_assign_keywords(self, keywords)
    Primitive.freeze(self)
  end

  def initialize_copy(other)
    Primitive.freeze(Primitive.struct_copy(self, other))
    self
  end

  def members = Primitive.struct_members(self).dup
  def deconstruct = Primitive.struct_values(self)
  def deconstruct_keys(keys) = Primitive.struct_deconstruct_keys(self, keys)
end

class << Primitive
  def data_with(data, changes) = data_new(class_of(data), [], struct_pairs(data).update(changes))

  def data_key(key)
    return key if Symbol === key

    Primitive.try_str(key) or raise TypeError, "#{Primitive.inspect(key)} is not a symbol nor a string"
  end

  # `initialize` always receives keywords.
  def data_new(data_class, values, keywords, &block)
    members = struct_members(data_class)
    if !keywords.empty? && !values.empty?
      raise ArgumentError, "wrong number of arguments (given #{values.size + 1}, expected 0)"
    elsif values.size > members.size
      expected = members.empty? ? 0 : (0..members.size)
      raise ArgumentError, "wrong number of arguments (given #{values.size}, expected #{expected})"
    end

    values.each_with_index { |value, index| keywords[members[index]] = value }
    data = Primitive.allocate(data_class)
    data.__send__(:initialize, **keywords, &block)
    data
  end
end
