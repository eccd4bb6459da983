class Date
  # An open end for a Range of dates. Its direction is 1 or -1, or 0 for no number at all.
  class Infinity < Numeric
    def initialize(direction = 1) = @direction = direction <=> 0
    def zero? = false
    def finite? = false
    def infinite? = @direction.nonzero?
    def nan? = @direction == 0
    def abs = self.class.new
    def -@ = self.class.new(-@direction)
    def +@ = self.class.new(@direction)
    def to_f = nan? ? 0 : @direction * Float::INFINITY
    def coerce(other) = Numeric === other ? [-@direction, @direction] : super

    def <=>(other)
      return to_f <=> other.to_f if Infinity === other || (Float === other && other.infinite?)
      return @direction if Numeric === other

      other.coerce(self).reduce(:<=>) if other.respond_to?(:coerce)
    end
  end
end
