require_relative "../check"

EDITS = [
  ->(list) { list << :new }, ->(list) { list[3] = :new }, ->(list) { list.pop; list.push(:new) }, ->(list) { list.shift(2) },
  ->(list) { list.shift; list.unshift(:new) }, ->(list) { list.delete_at(5) }, ->(list) { list.clear << :new },
  ->(list) { list.reverse! }, ->(list) { list.concat(list) }, ->(list) { list[1, 2] = [] }, ->(list) { list[400] = :new }
].freeze

check "a large slice and its source change independently" do
  fresh = ->(range) { range.map { |number| number } }
  EDITS.each do |edit|
    source = fresh.call(0...300)
    slice, copy = source.drop(1), source.dup
    edit.call(source)
    assert_equal [fresh.call(0...300).tap(&edit), fresh.call(1...300)], [source, slice]
    edit.call(slice)
    assert_equal [fresh.call(1...300).tap(&edit), fresh.call(0...300)], [slice, copy]
  end
end

check "a slice keeps its items alive" do
  slice = Array.new(300, &:to_s)[1..][1..]
  2.times { GC.start }
  assert_equal %w[2 299], slice.values_at(0, -1)
end
