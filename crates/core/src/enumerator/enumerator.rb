# An Enumerator is a call put off: `@receiver.@method(*@arguments, **@keywords)`. It is made whole
# by `Primitive.enumerator_prepare`, and refuses to run until then.
class Enumerator
  include Enumerable

  # What the block of `Enumerator.new` writes to.
  class Yielder
    def initialize(&block)
      raise LocalJumpError, "no block given" unless block

      @block = block
      self # rubocop:disable Lint/Void -- CRuby returns it
    end

    def yield(*values) = (@block || Primitive.uninitialized("yielder")).call(*values)
    Primitive.forward_keywords(self, :yield)

    def <<(value)
      (@block || Primitive.uninitialized("yielder")).call(value)
      self
    end

    def to_proc = method(:yield).to_proc
  end

  class Generator
    include Enumerable

    def initialize(body = (by_block = true), &block)
      raise LocalJumpError, "no block given" if by_block && !block
      raise TypeError, "wrong argument type #{Primitive.describe(body)} (expected Proc)" unless by_block || Proc === body

      Primitive.warn("given block not used") if block && !by_block
      Primitive.check_frozen(self)
      @block = by_block ? block : body
      self # rubocop:disable Lint/Void -- CRuby returns it
    end

    def each(*arguments, &block)
      return @stage.call(block, arguments) if @stage

      yielder = block ? Yielder.new(&block) : Yielder.new { raise LocalJumpError, "no block given (yield)" }
      (@block || Primitive.uninitialized("generator")).call(yielder, *arguments)
    end
    Primitive.forward_keywords(self, :each)
  end

  class Producer
    def each
      value = @seeded ? @initial : @block.call
      while true
        yield value
        value = @block.call(value)
        Primitive.interrupt_point
      end
    rescue StopIteration => stop
      stop.result
    end
  end

  def self.produce(initial = (unseeded = true), size: Float::INFINITY, &block)
    raise ArgumentError, "no block given" unless block

    producer = Primitive.allocate(Producer)
    Primitive.set_ivar(producer, :seeded, !unseeded)
    Primitive.set_ivar(producer, :initial, initial)
    Primitive.set_ivar(producer, :block, block)
    size = Primitive.enumerator_size_from(size)
    Primitive.enumerator_prepare(Primitive.allocate(Enumerator), producer, :each, [], nil, size)
  end

  def initialize(size = nil, &block)
    raise ArgumentError, "no block given" unless block

    Primitive.check_frozen(self)
    Primitive.enumerator_prepare(self, Generator.new(&block), :each, [], nil, Primitive.enumerator_size_from(size))
  end

  def initialize_copy(other)
    raise TypeError, "can't copy execution context" if Primitive.ivar(other, :cursor)

    super
  end

  def each(*extra, &block)
    raise ArgumentError, "uninitialized enumerator" unless @method

    if Primitive.array_size(extra) > 0
      longer = dup
      Primitive.set_ivar(longer, :arguments, @arguments + extra)
      Primitive.set_ivar(longer, :size, nil)
      return block_given? ? longer.each(&block) : longer
    end
    return self unless block_given?

    return @receiver.__send__(@method, *@arguments, &block) unless @keywords

    @receiver.__send__(@method, *@arguments, **@keywords, &block)
  end

  def size
    raise ArgumentError, "uninitialized enumerator" unless @method
    return @size unless Primitive.responds_to?(@size, :call)

    @keywords ? @size.call(*@arguments, **@keywords) : @size.call(*@arguments)
  end

  def with_index(offset = (no_offset = true; nil))
    return Primitive.sized_enumerator(self, :with_index, *(no_offset ? [] : [offset])) unless block_given?

    index = (nil == offset ? 0 : Primitive.to_int(offset)) - 1
    Primitive.enumerator_each_item(self) { |item| yield item, index += 1 }
  end

  def each_with_index
    return Primitive.sized_enumerator(self, :each_with_index) unless block_given?

    index = -1
    Primitive.enumerator_each_item(self) { |item| yield item, index += 1 }
  end

  def with_object(memo)
    return Primitive.sized_enumerator(self, :with_object, memo) unless block_given?

    Primitive.enumerator_each_item(self) { |item| yield item, memo }
    memo
  end
  alias each_with_object with_object

  def inspect
    name = Primitive.class_name(self)
    return "#<#{name}: uninitialized>" unless @method

    Primitive.guard_recursion(:inspect, self) do |recursive|
      next "#<#{name}: ...>" if recursive

      "#<#{name}: #{Primitive.inspect(@receiver)}:#{Primitive.enumerator_call_text(@method, @arguments, @keywords)}>"
    end
  end
end

module Kernel
  def to_enum(name = :each, *arguments, **keywords, &size)
    Primitive.enumerator_prepare(Primitive.allocate(Enumerator), self, Primitive.to_sym(name), arguments, keywords, size)
  end
  alias enum_for to_enum
end

class << Primitive
  # The block, if any, computes the size. Enumerators of a lazy enumerator are lazy.
  def enumerator(receiver, name, *arguments, **keywords, &size)
    return lazy_enumerator(receiver, name, arguments, keywords, size) if Enumerator::Lazy === receiver

    Primitive.enumerator_prepare(Primitive.allocate(Enumerator), receiver, name, arguments, keywords, size)
  end

  def enumerator_size_from(size)
    nil == size || Float::INFINITY == size || Primitive.responds_to?(size, :call) ? size : Primitive.to_int(size)
  end

  # As `each_item`, without packing where the method behind the enumerator yields single values.
  def enumerator_each_item(enumerator, &block)
    receiver = Primitive.ivar(enumerator, :receiver)
    if Array === receiver && Primitive.identical?(Primitive.class_of(enumerator), Enumerator)
      name = Primitive.ivar(enumerator, :method)
      single = name == :map || name == :each || name == :select || name == :map! || name == :reverse_each
      return enumerator.each(&block) if single && Primitive.builtin_method?(receiver, name)
    end
    each_item(enumerator, &block)
  end

  def enumerator_call_text(name, arguments, keywords)
    arguments += [keywords] if keywords && !keywords.empty?
    parts = arguments.map { |argument| Primitive.inspect(argument) }
    last = arguments.last
    parts[-1] = parts.last[1...-1] if Hash === last && !last.empty? && last.keys.all?(Symbol)
    parts.empty? ? name.name : "#{name}(#{parts.join(', ')})"
  end
end
