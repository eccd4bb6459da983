# Enumerators over several sources: one after another, or in every combination.
class Enumerator
  def +(other) = Chain.new(self, other)

  def self.product(*sources, **keywords, &block)
    raise ArgumentError, "unknown keywords: #{keywords.keys.map(&:inspect).join(', ')}" unless keywords.empty?

    product = Product.new(*sources)
    return product unless block

    product.each(&block)
    nil
  end

  class Chain < Enumerator
    undef_method :next, :next_values, :peek, :peek_values, :feed

    def initialize(*sources)
      @sources = sources
      @started = 0
      self # rubocop:disable Lint/Void -- CRuby returns it
    end

    def initialize_copy(other) = Primitive.enumerator_copy_sources(self, other, "chain")

    def each(*arguments, &block)
      return arguments.empty? ? self : Primitive.enumerator(self, :each, *arguments) unless block_given?

      Primitive.enumerator_sources(self, "chain").each_with_index do |source, index|
        Primitive.set_ivar(self, :started, index + 1)
        source.each(*arguments, &block)
      end
      self
    end

    def size
      Primitive.enumerator_sources(self, "chain").sum do |source|
        size = Primitive.enumerable_size(source)
        Integer === size ? size : (return size)
      end
    end

    def rewind
      Primitive.enumerator_rewind_all(Primitive.enumerator_sources(self, "chain").first(@started || 0).reverse!)
      @started = 0
      super
    end

    def inspect = Primitive.enumerator_inspect_sources(self)
  end

  class Product < Enumerator
    def initialize(*sources, **keywords)
      raise ArgumentError, "unknown keywords: #{keywords.keys.map(&:inspect).join(', ')}" unless keywords.empty?

      @sources = sources
      self # rubocop:disable Lint/Void -- CRuby returns it
    end

    def initialize_copy(other) = Primitive.enumerator_copy_sources(self, other, "product")

    def each(&block)
      Primitive.enumerator_each_product(Primitive.enumerator_sources(self, "product"), [], &block) if block_given?
      self
    end

    def size
      sizes = Primitive.enumerator_sources(self, "product").map { |source| Primitive.enumerable_size(source) }
      return 0 if sizes.include?(0)

      sizes.inject(1) do |total, size|
        return size if Float::INFINITY == size
        return nil unless Integer === size

        total * size
      end
    end

    def rewind
      Primitive.enumerator_rewind_all(Primitive.enumerator_sources(self, "product"))
      super
    end

    def inspect = Primitive.enumerator_inspect_sources(self)
  end
end

module Enumerable
  def chain(*others) = Enumerator::Chain.new(self, *others)
end

class << Primitive
  def enumerator_sources(enumerator, kind)
    Primitive.ivar(enumerator, :sources) or raise ArgumentError, "uninitialized #{kind}"
  end

  def enumerator_copy_sources(copy, original, kind)
    return copy if Primitive.identical?(copy, original)

    Primitive.check_frozen(copy)
    unless Primitive.identical?(Primitive.class_of(copy), Primitive.class_of(original))
      raise TypeError, "initialize_copy should take same class object"
    end

    Primitive.set_ivar(copy, :sources, enumerator_sources(original, kind))
    copy
  end

  def enumerator_rewind_all(sources)
    sources.each { |source| source.rewind if Primitive.responds_to?(source, :rewind) }
  end

  def enumerator_inspect_sources(enumerator)
    sources = Primitive.ivar(enumerator, :sources)
    Primitive.guard_recursion(:inspect, enumerator) do |recursive|
      "#<#{Primitive.class_name(enumerator)}: #{sources ? (recursive ? '...' : sources.inspect) : 'uninitialized'}>"
    end
  end

  def enumerator_each_product(sources, chosen, &block)
    return yield chosen if chosen.size == sources.size

    sources[chosen.size].each_entry { |item| enumerator_each_product(sources, [*chosen, item], &block) }
  end
end
