# The environment of the process.
ENV = Primitive.allocate(Object)

class << ENV
  include Enumerable

  def [](name) = Primitive.env_text(Primitive.sys_getenv(Primitive.env_check(name, :name)))

  def []=(name, value)
    name = Primitive.env_check(name, :name)
    result = Primitive.sys_setenv(name, value.nil? ? nil : Primitive.env_check(value, :value))
    Primitive.sys(result, "setenv(#{name})") unless value.nil?
    value # rubocop:disable Lint/Void -- `store` returns it
  end
  alias store []=

  def fetch(name, default = (no_default = true))
    name = Primitive.to_str(name)
    Primitive.warn("block supersedes default value argument") if block_given? && !no_default
    value = self[name]
    return value if value
    return yield name if block_given?
    raise KeyError.new("key not found: \"#{name}\"", receiver: self, key: name) if no_default

    default
  end

  def delete(name)
    key = Primitive.to_str(name)
    value = self[key]
    self[key] = nil
    value.nil? && block_given? ? yield(name) : value
  end

  def to_a = Primitive.sys_environment.each { |pair| pair.map! { |text| Primitive.env_text(text) } }
  def to_hash = to_a.to_h
  def to_h(&block) = block_given? ? to_hash.to_h(&block) : to_hash
  def keys = to_a.map(&:first)
  def values = to_a.map(&:last)
  def size = Primitive.sys_environment.size
  alias length size
  def empty? = size == 0
  def key?(name) = !Primitive.sys_getenv(Primitive.env_check(name, :name)).nil?
  alias has_key? key?
  alias include? key?
  alias member? key?
  def value?(value) = Primitive.try_str(value)&.then { |text| values.include?(text) }
  alias has_value? value?
  def key(value) = to_hash.key(Primitive.to_str(value))
  def assoc(name) = Primitive.to_str(name).then { |key| self[key]&.then { |value| [key, value] } }
  def rassoc(value) = Primitive.try_str(value)&.then { |text| to_a.rassoc(text) }
  def values_at(*names) = names.map { |name| self[name] }
  def slice(*names) = names.to_h { |name| [name, self[name]] }.compact
  def except(*names) = to_hash.except(*names.map { |name| Primitive.to_str(name) })
  def invert = to_hash.invert
  def shift = to_a.first&.tap { |name, _| self[name] = nil }
  def clear = replace({})
  def rehash = nil
  def to_s = "ENV"
  def inspect = to_hash.inspect
  def freeze = raise(TypeError, "ENV cannot be frozen")
  def dup = raise(TypeError, "Cannot dup ENV, use ENV.to_h to get a copy of ENV as a hash")

  def clone(freeze: nil)
    unless [nil, true, false].include?(freeze)
      raise ArgumentError, "unexpected value for freeze: #{Primitive.class_name(freeze)}"
    end

    raise TypeError, "Cannot clone ENV, use ENV.to_h to get a copy of ENV as a hash"
  end

  def each_pair(&block)
    block_given? ? to_hash.each_pair(&block) && self : Primitive.enumerator(self, :each_pair) { size }
  end

  alias each each_pair
  def each_key(&block) = block_given? ? keys.each(&block) && self : Primitive.enumerator(self, :each_key) { size }
  def each_value(&block) = block_given? ? values.each(&block) && self : Primitive.enumerator(self, :each_value) { size }
  def select(&block) = block_given? ? to_hash.select(&block) : Primitive.enumerator(self, :select) { size }
  alias filter select
  def reject(&block) = block_given? ? to_hash.reject(&block) : Primitive.enumerator(self, :reject) { size }
  def delete_if(&block) = block_given? ? reject!(&block) || self : Primitive.enumerator(self, :delete_if) { size }
  def keep_if(&block) = block_given? ? select!(&block) || self : Primitive.enumerator(self, :keep_if) { size }

  def select!
    block_given? ? reject! { |name, value| !yield(name, value) } : Primitive.enumerator(self, :select!) { size }
  end

  alias filter! select!

  def reject!
    return Primitive.enumerator(self, :reject!) { size } unless block_given?

    self if to_a.count { |name, value| yield(name, value) && delete(name) } > 0
  end

  def merge!(*tables)
    tables.each do |table|
      next if equal?(table)

      Primitive.to_hash(table).each_pair do |name, value|
        self[name] = block_given? && key?(name) ? yield(name, self[name], value) : value
      end
    end
    self
  end
  alias update merge!

  def replace(table)
    table = Primitive.to_hash(table).to_h do |name, value|
      [Primitive.env_check(name, :name), Primitive.env_check(value, :value)]
    end
    stale = keys - table.keys
    merge!(table)
    stale.each { |name| self[name] = nil }
    self
  end
end

class << Primitive
  def env_text(bytes) = bytes && (@default_internal ? external_string(bytes, Encoding::UTF_8) : bytes.force_encoding(Encoding::UTF_8)).freeze

  def env_check(text, role)
    text = Primitive.to_str(text)
    unless text.encoding.ascii_compatible?
      raise ArgumentError, "bad environment variable #{role}: ASCII incompatible encoding: #{text.encoding}"
    end
    raise ArgumentError, "bad environment variable #{role}: contains null byte" if text.include?("\0")

    text
  end
end
