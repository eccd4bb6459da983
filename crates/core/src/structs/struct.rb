class Struct
  include Enumerable

  def self.new(*members, keyword_init: nil, &body)
    name = members.shift unless Symbol === members[0]
    members = Primitive.struct_member_names(members)
    writer = members.find { |member| member.end_with?("=") && member.match?(/\A[[:word:]]+=\z/) }
    raise ArgumentError, "invalid struct member: #{writer}" if writer

    struct = Primitive.struct_class(self, members, nil == keyword_init ? nil : keyword_init ? true : false)
    Primitive.struct_name(self, struct, Primitive.to_str(name)) unless nil == name

    struct.singleton_class.define_method(:new, Class.instance_method(:new))
    class << struct
      alias [] new
      def members = Primitive.struct_members(self).dup
      def keyword_init? = Primitive.struct_layout(self)[2]
      def inspect = Primitive.struct_layout(self)[2] ? "#{super}(keyword_init: true)" : super
    end
    members.zip(Primitive.struct_layout(struct)[1]) do |member, slot|
      Primitive.define_reader(struct, member, slot)
      Primitive.define_writer(struct, :"#{member}=", slot)
    end
    inherited(struct)
    struct.class_eval(&body) if body
    struct
  end

  def initialize_copy(other) = Primitive.struct_copy(self, other)

  def members = Primitive.struct_members(self).dup
  def size = Primitive.struct_members(self).size
  alias length size

  def deconstruct_keys(keys) = Primitive.struct_deconstruct_keys(self, keys)

  def each
    return Primitive.enumerator(self, :each) { Primitive.struct_members(self).size } unless block_given?

    Primitive.struct_layout(self)[1].each { |slot| yield Primitive.ivar(self, slot) }
    self
  end

  def each_pair
    return Primitive.enumerator(self, :each_pair) { Primitive.struct_members(self).size } unless block_given?

    members, slots = Primitive.struct_layout(self)
    members.each_with_index { |member, index| yield [member, Primitive.ivar(self, slots[index])] }
    self
  end

  def select(&block)
    return Primitive.enumerator(self, :select) { Primitive.struct_members(self).size } unless block_given?

    Primitive.struct_values(self).select(&block)
  end
  alias filter select

  def values_at(*selectors)
    values = Primitive.struct_values(self)
    selectors.flat_map do |selector|
      next values.values_at(selector) if Range === selector

      index = Primitive.to_long(selector)
      next [values[index]] if index < values.size && index >= -values.size

      Kernel.raise IndexError, "offset #{index} too #{index < 0 ? 'small' : 'large'} for struct(size:#{values.size})"
    end
  end

  def dig(key, *path)
    index = Primitive.struct_index(self, key) or return
    value = Primitive.ivar(self, Primitive.struct_layout(self)[1][index])
    path.empty? ? value : Primitive.dig(value, path)
  end
end

class << Primitive
  def struct_members(struct) = Primitive.struct_layout(struct)[0]

  def struct_member_names(names)
    names = names.map { |name| Primitive.to_sym(name) }
    duplicate, = names.tally.find { |_name, count| count > 1 }
    duplicate ? raise(ArgumentError, "duplicate member: #{duplicate}") : names
  end

  def struct_name(outer, struct, name)
    unless name.match?(/\A[[:upper:]][[:word:]]*\z/)
      raise NameError.new("identifier #{name} needs to be constant", name, receiver: outer)
    end

    if outer.const_defined?(name, false)
      Primitive.warn("redefining constant #{outer}::#{name}")
      outer.__send__(:remove_const, name)
    end
    outer.const_set(name, struct)
  end

  # The position of the member that a name or an index selects, or nil.
  def struct_index(struct, key)
    members = struct_members(struct)
    return members.index(key.to_sym) if Symbol === key || String === key

    index = Primitive.to_long(key)
    index % members.size if index < members.size && index >= -members.size
  end

  # Assigns the members that `keywords` names, and refuses the other keys.
  def struct_assign_keywords(struct, keywords)
    slots = Primitive.struct_layout(struct)[1]
    unknown = nil
    hash_each(keywords) do |key, value|
      index = struct_index(struct, key)
      index ? Primitive.set_ivar(struct, slots[index], value) : (unknown ||= []) << key
    end
    return unless unknown
    raise ArgumentError, "unknown keywords: #{unknown.join(', ')}" if Struct === struct

    Primitive.freeze(struct)
    raise ArgumentError, "unknown keyword#{'s' if unknown.size > 1}: #{unknown.map(&:inspect).join(', ')}"
  end

  def struct_copy(copy, original)
    return copy if Primitive.identical?(copy, original)

    Primitive.check_frozen(copy)
    unless Primitive.identical?(Primitive.class_of(copy), Primitive.class_of(original))
      raise TypeError, "initialize_copy should take same class object"
    end

    Primitive.struct_fill(copy, Primitive.struct_values(original))
  end

  def struct_deconstruct_keys(struct, keys)
    return struct_pairs(struct) if nil == keys
    raise TypeError, "wrong argument type #{Primitive.class_name(keys)} (expected Array or nil)" unless Array === keys

    values = Primitive.struct_values(struct)
    found = {}
    return found if keys.size > values.size

    keys.each do |key|
      key = data_key(key) if Data === struct
      found[key] = values[struct_index(struct, key) || break]
    end
    found
  end
end
