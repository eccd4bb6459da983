class Enumerator
  # What `Numeric#step` and `Range#step` give without a block.
  class ArithmeticSequence < Enumerator
    class << self
      undef_method :new

      def allocate = raise(TypeError, "allocator undefined for #{self}")
    end

    attr_reader :begin, :end, :step

    def exclude_end? = @exclusive

    def ==(other)
      ArithmeticSequence === other && @begin == other.begin && @end == other.end && @step == other.step &&
        @exclusive == other.exclude_end?
    end
    alias === ==
    alias eql? ==

    def hash = Primitive.hash_parts(self, [@begin, @end, @step, @exclusive])
    def size = Primitive.step_count(@begin, @end, @step, @exclusive)

    def each(&block)
      return self unless block_given?
      raise TypeError, "can't iterate from NilClass" if nil == @begin

      if Integer === @begin && Integer === @end && Integer === @step
        @begin.step(@exclusive ? @end - (@step <=> 0) : @end, @step, &block)
      else
        Primitive.step_each(@begin, @end, @step, @exclusive, &block)
      end
      self
    end

    def first(count = (just_one = true))
      return super unless just_one

      super() unless nil == @begin
    end

    def last(count = (just_one = true))
      raise RangeError, "cannot get the last element of endless arithmetic sequence" if nil == @end

      size = self.size
      return (@begin + @step * (size - 1) if size > 0) if just_one

      count = Primitive.to_int(count)
      raise ArgumentError, "negative array size" if count < 0

      count = size if count > size
      Array.new(count) { |index| @begin + @step * (size - count + index) }
    end

    def inspect
      receiver = Range === @receiver ? "(#{@receiver})" : @receiver.inspect
      "(#{receiver}.#{Primitive.enumerator_call_text(@method, @arguments, @keywords)})"
    end
    alias to_s inspect
  end
end

class << Primitive
  def arithmetic_sequence(receiver, name, arguments, keywords, first, last, stride, exclusive)
    sequence = Primitive.enumerator_prepare(Primitive.allocate(Enumerator::ArithmeticSequence), receiver, name, arguments, keywords, nil)
    Primitive.set_ivar(sequence, :begin, first)
    Primitive.set_ivar(sequence, :end, last)
    Primitive.set_ivar(sequence, :step, stride)
    Primitive.set_ivar(sequence, :exclusive, exclusive)
    sequence
  end
end
