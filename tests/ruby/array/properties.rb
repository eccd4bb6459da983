# Random edits to Arrays and to Strings, which both share storage with their slices and copies. Each is the other's model.
require_relative "../check"

STEPS = GC.stress ? 150 : 3000

# Gives a new pair, if the edit makes one.
def edit(array, text, other, random)
  start = random.rand(0..array.size)
  length = random.rand(0..[3, 40, 400].sample(random:))
  bytes = random.bytes(length)
  case random.rand(14)
  when 0 then array.push(*bytes.bytes) && text.concat(bytes)
  when 1 then array.unshift(*bytes.bytes) && text.prepend(bytes)
  when 2 then assert_equal text.slice!(0, length).bytes, array.shift(length)
  when 3 then assert_equal text.slice!(-1)&.ord, array.pop
  when 4 then array.insert(start, *bytes.bytes) && text.insert(start, bytes)
  when 5 then assert_equal text.slice!(start, length).bytes, array.slice!(start, length)
  when 6 then (array[start, length] = other[0]) && (text[start, length] = other[1])
  when 7 then (array[start] = 7) && (text[start, 1] = "\a")
  when 8 then array.reverse! && text.reverse!
  when 9 then array.replace(other[0]) && text.replace(other[1])
  when 10 then array.reject! { it < 32 }.then { text.delete!("\0-\x1f") }
  when 11 then return [array[start, length], text[start, length]]
  when 12 then return [array.drop(start), text[start..]]
  when 13 then return [array.dup, text.dup]
  end
  nil
end

(1..3).each do |seed|
  check "an edit changes its receiver as it should, and nothing else (seed #{seed})" do
    random = Random.new(seed)
    pairs = Array.new(5) { [[], "".b] }
    STEPS.times do
      made = edit(*pairs.sample(random:), pairs.sample(random:), random)
      pairs[random.rand(pairs.size)] = made if made
      pairs.each { |array, text| assert_equal text, array.pack("C*") }
      pairs.each { |pair| pair.each(&:clear) if pair[0].size > 2000 }
    end
  end
end
