# A lazy enumerator is a pipeline of stages. Each stage's receiver is a Generator that pulls
# from the enumerator before it. `@source`, `@label` and `@shown` are only what `inspect` prints.
class Enumerator
  class Lazy < Enumerator
    def initialize(source, size = nil, &block)
      raise ArgumentError, "tried to call lazy new without a block" unless block

      Primitive.check_frozen(self)
      generator = Generator.new do |output, *arguments|
        source.each(*arguments) { |*values| block.call(output, *values) }
      end
      @source = source
      @label = :each
      @shown = []
      Primitive.enumerator_prepare(self, generator, :each, [], nil, size)
    end

    alias force to_a
    def lazy = self
    def eager = Primitive.enumerator_prepare(Primitive.allocate(Enumerator), self, :each, [], nil, proc { size })

    def to_enum(name = :each, *arguments, **keywords, &size)
      Primitive.lazy_enumerator(self, Primitive.to_sym(name), arguments, keywords, size)
    end
    alias enum_for to_enum

    def map(&block)
      Primitive.lazy_needs_block(:map, block)
      spreads_pairs = @label == :with_index && block.lambda? && block.arity == 2
      Primitive.lazy_stage(self, Primitive.callee, [], proc { size }) do |output, arguments|
        Primitive.lazy_each(self, arguments) do |item, values|
          values ||= item if spreads_pairs
          output.call(values ? block.call(*values) : block.call(item))
        end
      end
    end
    alias collect map

    def flat_map(&block)
      Primitive.lazy_needs_block(:flat_map, block)
      Primitive.lazy_stage(self, Primitive.callee) do |output, arguments|
        Primitive.lazy_each(self, arguments) do |item, values|
          result = values ? block.call(*values) : block.call(item)
          lazy = Primitive.responds_to?(result, :force) && Primitive.responds_to?(result, :each)
          nested = lazy ? result : Primitive.try_ary(result)
          nested ? Primitive.each_item(nested, &output) : output.call(result)
        end
      end
    end
    alias collect_concat flat_map

    def select(&block)
      Primitive.lazy_needs_block(:select, block)
      Primitive.lazy_filter(self, Primitive.callee, [], &block)
    end
    alias filter select
    alias find_all select

    def reject(&block)
      Primitive.lazy_needs_block(:reject, block)
      Primitive.lazy_filter(self, :reject, []) { |item| block.call(item) ? false : true }
    end

    def compact = Primitive.lazy_filter(self, :compact, []) { |item| nil != item }

    def filter_map(&block)
      Primitive.lazy_needs_block(:filter_map, block)
      Primitive.lazy_stage(self, :filter_map) do |output, arguments|
        Primitive.lazy_each(self, arguments) do |item, values|
          result = values ? block.call(*values) : block.call(item)
          output.call(result) if result
        end
      end
    end

    def grep(pattern, &block) = Primitive.lazy_grep(self, :grep, pattern, true, block)
    def grep_v(pattern, &block) = Primitive.lazy_grep(self, :grep_v, pattern, false, block)

    def zip(*others)
      return super if block_given?

      arrays = Primitive.zip_arrays(others)
      Primitive.lazy_stage(self, :zip, others, proc { size }) do |output, arguments|
        sources = others.map(&:to_enum) unless arrays
        index = -1
        Primitive.lazy_each(self, arguments) do |item, _values|
          output.call(arrays ? Primitive.array_zip_row(item, arrays, index += 1) : Primitive.zip_row(item, sources))
        end
      end
    end

    def take(count)
      limit = Primitive.to_long(count)
      raise ArgumentError, "attempt to take negative size" if limit < 0

      sizer = proc { size&.then { |all| all < limit ? all : limit } }
      Primitive.lazy_stage(self, :take, [count], sizer) do |output, arguments|
        next if (left = limit) == 0

        Primitive.lazy_each(self, arguments) do |item, _values|
          output.call(item)
          break if (left -= 1) == 0
        end
      end
    end

    def take_while(&block)
      Primitive.lazy_needs_block(:take_while, block)
      Primitive.lazy_stage(self, :take_while) do |output, arguments|
        Primitive.lazy_each(self, arguments) do |item, values|
          break unless values ? block.call(*values) : block.call(item)

          output.call(item)
        end
      end
    end

    def drop(count)
      limit = Primitive.to_long(count)
      raise ArgumentError, "attempt to drop negative size" if limit < 0

      sizer = proc { size&.then { |all| all < limit ? 0 : all - limit } }
      Primitive.lazy_stage(self, :drop, [count], sizer) do |output, arguments|
        left = limit
        Primitive.lazy_each(self, arguments) { |item, _values| left > 0 ? left -= 1 : output.call(item) }
      end
    end

    def drop_while(&block)
      Primitive.lazy_needs_block(:drop_while, block)
      Primitive.lazy_stage(self, :drop_while) do |output, arguments|
        dropping = true
        Primitive.lazy_each(self, arguments) do |item, values|
          output.call(item) unless dropping &&= values ? block.call(*values) : block.call(item)
        end
      end
    end

    def uniq(&block)
      Primitive.lazy_stage(self, :uniq) do |output, arguments|
        seen = {}
        Primitive.lazy_each(self, arguments) do |item, _values|
          key = block ? block.call(item) : item
          next if seen[key]

          seen[key] = true
          output.call(item)
        end
      end
    end

    def with_index(offset = 0, &block)
      Primitive.lazy_stage(self, :with_index, [offset], proc { size }) do |output, arguments|
        index = (nil == offset ? 0 : Primitive.to_int(offset)) - 1
        Primitive.lazy_each(self, arguments) do |item, _values|
          index += 1
          block&.call(item, index)
          output.call(block ? item : [item, index])
        end
      end
    end

    def chunk
      return super.lazy if block_given?

      Primitive.enumerator_prepare(Primitive.allocate(Lazy), self, :chunk, [], nil, proc { size })
    end

    def chunk_while(...) = super.lazy
    def slice_after(...) = super.lazy
    def slice_before(...) = super.lazy
    def slice_when(...) = super.lazy
    def chain(...) = super.lazy
    def +(other) = super.lazy

    def inspect
      return super unless @shown

      call = ":#{Primitive.enumerator_call_text(@label, @shown, nil)}" if @label
      "#<#{Primitive.class_name(self)}: #{Primitive.inspect(@source)}#{call}>"
    end
  end
end

module Enumerable
  def lazy
    sizer = proc { Primitive.enumerable_size(self) }
    lazy = Primitive.enumerator_prepare(Primitive.allocate(Enumerator::Lazy), self, :each, [], nil, sizer)
    Primitive.lazy_label(lazy, self, nil, [])
  end
end

class << Primitive
  def lazy_needs_block(name, block)
    raise ArgumentError, "tried to call lazy #{name} without a block" unless block
  end

  def lazy_label(lazy, source, label, shown)
    Primitive.set_ivar(lazy, :source, source)
    Primitive.set_ivar(lazy, :label, label)
    Primitive.set_ivar(lazy, :shown, shown)
    lazy
  end

  # `body` is called for each run with the consumer's block, and extra arguments for the first source.
  def lazy_stage(source, label, shown = [], size = nil, &body)
    generator = Primitive.allocate(Enumerator::Generator)
    Primitive.set_ivar(generator, :stage, body)
    lazy = Primitive.enumerator_prepare(Primitive.allocate(Enumerator::Lazy), generator, :each, [], nil, size)
    lazy_label(lazy, source, label, shown)
  end

  # Enumerates through the eager method of that name, where the lazy one would only add a stage.
  def lazy_enumerator(source, name, arguments, keywords, size)
    lazy = Primitive.allocate(Enumerator::Lazy)
    unless Enumerator::Lazy.method_defined?(name, false) && Enumerator.method_defined?(name)
      return Primitive.enumerator_prepare(lazy, source, name, arguments, keywords, size)
    end

    Primitive.enumerator_prepare(lazy, source.eager, name, arguments, keywords, size)
    lazy_label(lazy, source, name, arguments)
  end

  # As `each_values`. A stage yields single values, and a bare `lazy` yields what its source does.
  def lazy_each(lazy, arguments, &block)
    receiver = Primitive.ivar(lazy, :receiver)
    staged = Enumerator::Generator === receiver && Primitive.ivar(receiver, :stage)
    return receiver.each(*arguments) { |item| yield item, nil } if staged

    bare = arguments.empty? && Primitive.ivar(lazy, :shown) && !Primitive.ivar(lazy, :label)
    return each_values(receiver, &block) if bare && Primitive.single_valued?(receiver)

    lazy.each(*arguments) { |*values| yield pack_values(values), (values if Primitive.array_size(values) > 1) }
  end

  def lazy_filter(source, label, shown, &test)
    lazy_stage(source, label, shown) do |output, arguments|
      lazy_each(source, arguments) do |item, _values|
        output.call(item) if test.call(item)
      end
    end
  end

  def lazy_grep(source, label, pattern, wanted, block)
    lazy_stage(source, label, [pattern]) do |output, arguments|
      lazy_each(source, arguments) do |item, _values|
        next unless (pattern === item ? true : false) == wanted

        Primitive.share_last_match(block) if block
        output.call(block ? block.call(item) : item)
      end
    end
  end
end
