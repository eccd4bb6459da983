require_relative "../check"

check "the greatest and least agree with sorting" do
  random = Random.new(5)
  numbers = Array.new(500) { random.rand(-100..100) }
  [numbers, [*numbers, 100.5, 2**70], numbers.map(&:to_s), numbers.map { :"n#{it}" }].each do |items|
    sorted = items.sort { |a, b| a <=> b }
    assert_equal [sorted, sorted.values_at(0, -1), sorted.first(7), sorted.last(7).reverse], [items.sort, items.minmax, items.min(7), items.max(7)]
  end
  assert_equal [[1, 2], [3, 2]], [[3, 1, 2].max_by(2) { -it }, [3, 1, 2].min_by(2) { -it }]
end

check "operators as Symbols" do
  assert_equal [17, 120, 14, 0, 9 ^ 3, -9, 2.5], [[4, 13].inject(:+), (1..5).inject(:*), [6, 8].inject(:|), [6, 8].inject(:&), [9, 3].inject(:^),
                                                  [1, 10].inject(:-), [5, 0.5].inject(:*)]
end

check "a filter or a map whose block deletes entries" do
  hash = { a: 1, b: 2, c: 3 }
  assert_equal({ c: 3 }, hash.delete_if { |key, value| hash.delete(key) if key == :a; value < 3 })
  assert_equal({ c: 4 }, hash.transform_values!(&:succ))
end

check "filling reaches past the end, and leaves a copy alone" do
  original = Array.new(300, 1)
  copy = original.dup
  assert_equal [[1] * 300, [1, *["x"] * 400], [1, nil, 2, 2]], [original, copy.fill("x", 1, 400), [1].fill(2, 2, 2)]
  assert_equal [{ a: 1 }, nil], [{ a: 1, b: nil }.compact, { a: 1 }.compact!]
end
