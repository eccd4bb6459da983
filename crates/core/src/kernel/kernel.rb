class BasicObject
  def initialize; end
  def !=(other) = self == other ? false : true
end

module Kernel
  def !~(other) = self =~ other ? false : true
  def <=>(other) = Primitive.equal?(self, other) ? 0 : nil

  def tap
    yield self
    self
  end

  def then
    block_given? ? yield(self) : Primitive.enumerator(self, :then) { 1 }
  end
  alias yield_self then

  def inspect
    names = Primitive.instance_variable_names(self)
    wanted = __send__(:instance_variables_to_inspect) if Kernel === self
    unless wanted.nil? || Array === wanted
      raise TypeError, "Expected #instance_variables_to_inspect to return an Array or nil, " \
                       "but it returned #{Primitive.class_name(wanted)}"
    end

    names &= wanted if wanted
    plain = Primitive.default_to_s(self)
    return plain if names.empty?

    Primitive.guard_recursion(:inspect, self) do |recursive|
      next "#{plain.chop} ...>" if recursive

      shown = names.map do |name|
        "#{name.name.ascii_only? ? name : Primitive.legible(name.name)}=#{Primitive.inspect(Primitive.ivar(self, name))}"
      end
      "#{plain.chop} #{shown.join(', ')}>"
    end
  end

  private def instance_variables_to_inspect = nil

  module_function

  def loop
    return Primitive.enumerator(self, :loop) { Float::INFINITY } unless block_given?

    begin
      while true
        yield
        Primitive.interrupt_point
      end
    rescue StopIteration => stop
      stop.result
    end
  end

  def catch(tag = Object.new)
    Primitive.mark_catch(tag)
    yield tag
  end

  def caller(start = 1, length = nil) = Primitive.caller_slice(start, length)&.map(&:to_s)
  def caller_locations(start = 1, length = nil) = Primitive.caller_slice(start, length)

  def Array(object) = Primitive.try_ary(object) || Primitive.splat_array(object) || (nil.equal?(object) ? [] : [object])

  def Hash(object)
    return {} if object.nil?

    Primitive.try_hash(object) || (Array === object && object.empty? && {}) ||
      raise(TypeError, "can't convert #{Primitive.class_name(object)} into Hash")
  end

  def String(object) = Primitive.try_str(object) || Primitive.explicit_string(object)
end

Binding.singleton_class.undef_method :new

class << Primitive
  def legible(text) = text.encode(Encoding::UTF_8, invalid: :replace, undef: :replace)
end
