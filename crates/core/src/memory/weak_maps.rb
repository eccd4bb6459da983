module ObjectSpace
  # Its entries are pairs of weak references, by the key's object id.
  class WeakMap
    include Enumerable

    def [](key) = Primitive.weak_map_value(self, key, nil)

    def []=(key, value)
      Primitive.weak_map_store(self, key, value)
    end

    def delete(key)
      value = Primitive.weak_map_value(self, key, Primitive)
      return (yield key if block_given?) if Primitive.identical?(value, Primitive)

      Primitive.weak_table(self).delete(Primitive.object_id_of(key))
      value
    end

    def key?(key) = !Primitive.identical?(Primitive.weak_map_value(self, key, Primitive), Primitive)
    def keys = Primitive.weak_map_entries(self).map(&:first)
    def values = Primitive.weak_map_entries(self).map(&:last)
    def size = Primitive.weak_map_entries(self).size

    def each
      Primitive.weak_map_entries(self).each { |key, value| yield key, value }
      self
    end

    def each_key = each { |key, _| yield key }
    def each_value = each { |_, value| yield value }

    def inspect
      plain = Kernel.instance_method(:to_s)
      shown = ->(object) { Primitive.collectable?(object) ? plain.bind_call(object) : object.inspect }
      entries = Primitive.weak_map_entries(self).map { |key, value| "#{shown.call(key)} => #{shown.call(value)}" }
      "#{plain.bind_call(self).chop}#{": " unless entries.empty?}#{entries.join(", ")}>"
    end

    alias include? key?
    alias member? key?
    alias length size
    alias each_pair each

    # A copy starts empty.
    private def initialize_copy(_) = @table = nil
  end

  # Its entries are lists of a weak key and its value, by the key's hash.
  class WeakKeyMap
    def [](key) = Primitive.weak_key_entry(self, key)&.last
    def key?(key) = !Primitive.weak_key_entry(self, key).nil?
    def getkey(key) = Primitive.weak_target(Primitive.weak_key_entry(self, key)&.first)

    def []=(key, value)
      raise ArgumentError, "WeakKeyMap keys must be garbage collectable" unless Primitive.collectable?(key)

      Primitive.weak_key_store(self, key, value)
    end

    def delete(key)
      entry = Primitive.weak_key_entry(self, key) or return(block_given? ? yield(key) : nil)
      Primitive.weak_table(self)[key.__send__(:hash)].delete_if { |other| other.equal?(entry) }
      entry.last
    end

    def clear
      Primitive.weak_table(self).clear
      self
    end

    def inspect
      size = Primitive.weak_table(self).each_value.sum { |entries| entries.count { |key, _| Primitive.weak_alive?(key) } }
      "#{Kernel.instance_method(:to_s).bind_call(self).chop} size=#{size}>"
    end

    private def initialize_copy(_) = @table = nil
  end
end

class << Primitive
  # Dead entries are swept whenever the table has doubled.
  def weak_table(map)
    table = ivar(map, :table) || set_ivar(map, :table, {})
    table = weak_rehash(map, table) if ObjectSpace::WeakKeyMap === map && ivar(map, :home) != weak_home
    return table if table.size <= (ivar(map, :limit) || set_ivar(map, :limit, 16))

    weak_map_sweep(table, ObjectSpace::WeakKeyMap === map)
    set_ivar(map, :limit, [table.size * 2, 16].max)
    table
  end

  # It differs from heap to heap, as does the hash of a key that is compared by identity.
  def weak_home = object_id_of(Thread.main)

  def weak_rehash(map, table)
    living = table.values.flatten(1).select { |key, _| weak_alive?(key) }
    table.replace(living.group_by { |key, _| weak_target(key).__send__(:hash) })
    set_ivar(map, :home, weak_home)
    table
  end

  def weak_pair(references)
    pair = [weak_target(references[0]), weak_target(references[1])]
    pair if weak_alive?(references[0]) && weak_alive?(references[1])
  end

  def weak_map_entries(map) = weak_table(map).values.filter_map { |references| weak_pair(references) }
end
