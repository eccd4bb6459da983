# Random edits to a Hash and a Set, beside a list of pairs as their model.
require_relative "../check"

STEPS = GC.stress ? 150 : 2000

Colliding = Data.define(:number) { def hash = number % 3 }

def key_for(number) = [number, number.to_f, "k#{number}", :"k#{number}", [number], 2**(64 + number), Colliding.new(number)][number % 7]

def edit(hash, set, model, key, random)
  place = model.index { |known, _| known.eql?(key) }
  assert_equal [place && model[place][1], !place.nil?], [hash[key], set.include?(key)]
  case random.rand(100)
  when 0...60
    set << key
    model[place || model.size] = [key, hash[key] = random.rand(1000)]
  when 60...85 then assert_equal place && model.delete_at(place)[1], set.delete(key) && hash.delete(key)
  when 85...93 then assert_equal model.shift, hash.shift&.tap { set.delete(it[0]) }
  when 93...95
    hash.each { |known, value| hash.delete(known) && set.delete(known) if value % 4 == 0 }
    model.reject! { |_, value| value % 4 == 0 }
  when 95...97 then hash.rehash && set.reset
  when 97...99 then hash.replace(hash.dup.tap { hash.dup.clear }) && set.replace(set.dup)
  else [hash, set, model].each(&:clear) if random.rand(4) == 0
  end
end

# Few keys keep a table in its small form, and many make it grow.
{ 1 => 10, 2 => 30, 3 => 300 }.each do |seed, keys|
  check "lookups, order and size follow the model (seed #{seed})" do
    random = Random.new(seed)
    hash, set, model = {}, Set.new, []
    STEPS.times do
      edit(hash, set, model, key_for(random.rand(keys)), random)
      assert_equal [model, model.map(&:first), model.size], [hash.to_a, set.to_a, hash.size]
    end
  end
end
