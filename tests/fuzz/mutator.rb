# Makes inputs by damaging samples, by splicing them, and by putting in the words of their format.
class Mutator
  EDGES = [0, 1, 0x7f, 0x80, 0xc3, 0xfc, 0xff].map(&:chr).freeze
  NUMBERS = [0, -1, 255, 65_536, (2**31) - 1, 2**31, 2**32, (2**63) - 1, 2**63, 2**64].map(&:to_s).freeze

  def initialize(samples, words, random)
    @samples = samples.map(&:b)
    @words = words.map(&:b)
    @random = random
  end

  def next = pick(@samples).dup.tap { |input| pick([1, 1, 1, 2, 2, 3, 6]).times { change(input) } }

  private

  def pick(list) = list.sample(random: @random)
  def span_of(text) = [@random.rand(0..text.size), @random.rand(0..pick([1, 4, 32]))]

  def change(input)
    start, length = span_of(input)
    case @random.rand(10)
    when 0 then input[start, 1] = @random.bytes(1)
    when 1 then input[start, 1] = pick(EDGES)
    when 2 then input[start, length] = ""
    when 3 then input[start, 0] = input[start, length] * pick([1, 2, 100])
    when 4 then input[start, length] = pick(@samples).then { it[*span_of(it)] }
    when 5 then input[start..] = input[start..].sub(/\d+/, pick(NUMBERS))
    when 6, 7 then input[start..] = input[start..].sub(/\w+/) { pick(@words) }
    else input.insert(start, pick(@words))
    end
  end
end
