require_relative "fixtures/hot"

check "Integers grow past a word" do
  grow = ->(left, right) { [left + right, left - right, left * right, left << 3, -left, left.abs, left / right] }
  heat { |index| grow.(index, 3) }
  low = -(2**62)
  assert_equal [low - 1, low + 1, 2**62, -(2**65), 2**62, 2**62, 2**62], grow.(low, -1)
end

check "Floats that need a cell keep their value" do
  scale = ->(number) { number * 2.0 }
  heat { |index| scale.(index + 0.5) }
  assert_equal %w[-0.0 2.0e+300 2.0e-300 Infinity NaN], ([-0.0, 1e300, 1e-300, 1e308, Float::NAN].map { |it| scale.(it).to_s })
end

check "a native method that turns out to need Ruby is run once, with its frames" do
  calls = []
  key = Class.new { define_method(:hash) { calls << caller_locations(1, 1)[0].label; 1 } }.new
  store = ->(table, wanted) { table.key?(wanted) }
  heat { |index| store.({ 1 => 2 }, index) }
  assert_equal [false, ["Hash#key?"]], [store.({ 1 => 2 }, key), calls]
end

check "indexing by a Regexp sets $~ in the right frame" do
  def part(text, selector) = [text[selector], $~ && $~[0]]
  heat { part("hello", 1) }
  assert_equal [%w[ll ll], nil], [part("hello", /l+/), $~]
end

check "a splat passes flagged keywords on" do
  def target(*positional, **keywords) = [positional, keywords]
  def relay(*arguments) = target(*arguments)
  pass = ->(last) { relay(1, last) }
  heat { |index| pass.(index) }
  assert_equal [[1], { key: 2 }], pass.(Hash.ruby2_keywords_hash({ key: 2 }))
  assert_equal [[1, { key: 2 }], {}], pass.({ key: 2 })
end

check "break and return leave just a lambda, and just a defined method" do
  kind = Class.new { define_method(:first_above) { |limit| 5.times { |item| return item if item > limit }; :none } }
  early = ->(number) { break :low if number < 2; :high }
  run = ->(number) { [early.(number), kind.new.first_above(number)] }
  heat { |index| run.(index % 6) }
  assert_equal [[:low, 2], %i[high none]], [run.(1), run.(9)]
end

check "a backtrace names inlined frames" do
  def innermost(number) = 10 / number
  def middle(number) = [number].each_with_index { |item, _| innermost(item) }
  trace = lambda do |number|
    middle(number)
  rescue ZeroDivisionError => error
    error.backtrace.first(6)
  end
  cold = trace.(0)
  heat { |index| trace.(index + 1) }
  assert_equal cold.first(5), trace.(0).first(5)
end

check "variables beyond an object's own slots are read and written, and hidden from ObjectSpace" do
  wide = Class.new do
    def fill = 40.times { |index| instance_variable_set("@v#{index}", :"mark#{index}") }
    def swap(value) = [@v38, @v39].tap { @v39 = value }
  end.new.tap(&:fill)
  heat { |index| wide.swap("item #{index}") }
  GC.start
  wide.swap(+"young")
  GC.start(full_mark: false)
  assert_equal [:mark38, "young"], wide.swap(nil)
  assert_equal [], (ObjectSpace.each_object(Array).select { |array| array.size > 5 && array.include?(:mark38) })
  assert_raises(FrozenError) { wide.freeze.swap(1) }
end

check "class variables are read as they are now" do
  kind = Class.new
  kind.class_eval("@@first = 0; @@second = 1; def read = defined?(@@second) ? @@second : :gone; def memo = @@third ||= 3")
  subject = kind.new
  heat { [subject.read, subject.memo] }
  kind.class_variable_set(:@@second, 2)
  assert_equal 2, subject.read
  kind.remove_class_variable(:@@first)
  assert_equal [2, 3], [subject.read, subject.memo]
  kind.remove_class_variable(:@@second)
  kind.remove_class_variable(:@@third)
  assert_equal [:gone, 3], [subject.read, subject.memo]
end

check "keywords become a new Hash for a method that takes none" do
  subject = Class.new do
    def optional(first, options = {}, last = nil) = [first, options.update(seen: options.size), last]
    def refusing(_options = {}, **nil) = nil
  end.new
  results = []
  heat { |index| results = [subject.optional(1, a: index), subject.optional(a: 1), { b: 1 }.merge(c: 2)] }
  assert_equal [{ a: 1 }, { seen: 0 }, nil], results[1]
  assert_equal({ b: 1, c: 2 }, results[2])
  assert_equal 1, results[0][1][:seen]
  heat { assert_raises(ArgumentError) { subject.refusing(a: 1) } }
end

check "a splat in an Array literal takes whatever comes" do
  join = ->(items) { [0, *items, 9].then { [it, it.size] } }
  heat { join.([1, 2]) }
  assert_equal [[[0, 1, 2, 9], 4], [[0, 9], 2], [[0, 1, 2, 9], 4], [[0, 5, 9], 3]], [[1, 2], nil, 1..2, 5].map(&join)
end

check "a Hash's size follows its changes" do
  sizes = ->(hash) { [hash.size, hash.empty?, hash.store(:a, 1), hash.length, hash.empty?] }
  heat { sizes.({}) }
  assert_equal [0, true, 1, 1, false], sizes.({})
end

check "a rescue clause that has been compiled sees its error, its variables and its ensure" do
  attempt = lambda do |index, log|
    tries = 0
    begin
      raise ArgumentError, index.to_s if (tries += 1) < 3
    rescue ArgumentError => error
      log << [error.equal?($!), tries]
      retry
    ensure
      log << $!
    end
    log
  end
  heat { |index| assert_equal [[true, 1], [true, 2], nil], attempt.(index, []) }
end

check "a splat passes on whatever it holds, after it has held the same for long" do
  base = Class.new do
    def take(*items, **options) = [items, options]
  end
  subject = Class.new(base) do
    def take(*items, **options) = super.dup
    def stored(items, options) = take(0, *items, **options)
    def native(items) = [5, 6, 7].slice(*items)
    ruby2_keywords def marked(*items) = take(*items)
  end.new
  heat { |index| [subject.stored([1] * (index % 3), {}), subject.native([0]), subject.marked(1)] }
  assert_equal [[0, 1, 2], {}], subject.stored([1, 2], {})
  assert_equal [[0, 1], { a: 1 }], subject.stored([1], { a: 1 })
  assert_equal [[0, *1..9], {}], subject.stored(1..9, nil)
  assert_equal [[0, { a: 1 }], {}], subject.stored([{ a: 1 }], {})
  assert_equal [[], { a: 1 }], subject.marked(a: 1)
  assert_equal [5, [6, 7]], [subject.native([0]), subject.native([1, 2])]
  heat { assert_raises(ArgumentError) { subject.native([]) } }
end
