# Old Strings, Arrays and Hashes keep their contents as they grow through each kind of storage.
require_relative "../check"

check "collections that grow between collections" do
  string, array, hash = +"", [], {}
  GC.start
  150.times do |step|
    string << "#{step}".rjust(10)
    step.even? ? array.push("item #{step}") : array.unshift("item #{step}")
    hash["key #{step}"] = [step]
    GC.start(full_mark: step % 50 == 49)
    Array.new(20) { [{ it => "x" * it }, +"y" << ("z" * step), [nil] * step] }
    assert_equal (0..step).to_a, string.split.map(&:to_i)
    assert_equal (0..step).to_a, array.map { it[5..].to_i }.sort
    assert_equal (0..step).to_a, hash.dup.map { |key, _| hash.fetch(key).first }
  end
end

check "growing allocates no object" do
  array, hash, string = [], {}, +""
  fill = -> { 40.times { array << it; hash[it] = it; string << 65 } }
  count = -> { GC.stat(:total_allocated_objects) }
  2.times { fill.call; count.call; [array, hash, string].each(&:clear) }
  array, hash, string = [], {}, +""
  before = count.call
  fill.call
  assert_equal 0, count.call - before
end
