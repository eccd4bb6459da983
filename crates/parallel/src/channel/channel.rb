class Rutile::Channel
  def each
    return Primitive.enumerator(self, :each) unless block_given?

    until Primitive.identical?(value = Primitive.channel_next(self), Primitive)
      yield value
    end
    self
  end

  def to_s = "#<#{self.class} #{size}/#{capacity}#{" closed" if closed?}>"
  alias inspect to_s
end
