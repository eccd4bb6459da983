require_relative "fixtures/hot"
$VERBOSE = nil

check "a method that is redefined in the middle of a loop takes effect at once" do
  counter = Class.new { def step = 1 }
  subject = counter.new
  total = 0
  30_000.times do |index|
    counter.define_method(:step) { 2 } if index == 20_000
    total += subject.step
  end
  assert_equal 40_000, total
end

check "so does a constant, also when the callee changes it" do
  holder = Module.new
  holder.const_set(:RATE, 1)
  change = ->(index) { holder.const_set(:RATE, 3) if index == 20_000 }
  assert_equal 50_000, (30_000.times.sum { |index| change.(index); holder::RATE })
end

check "an object that gets a singleton class between two calls is asked again" do
  kind = Class.new { def name = :plain }
  ask = ->(subject, late) { [subject.name, late && subject.define_singleton_method(:name) { :own }, subject.name] }
  heat { ask.(kind.new, false) }
  assert_equal %i[plain name own], ask.(kind.new, true)
end

check "an object that is frozen between two writes refuses the second" do
  kind = Class.new do
    def write(late)
      @first = 1
      freeze if late
      @second = 2
    end
  end
  heat { kind.new.write(false) }
  assert_raises(FrozenError) { kind.new.write(true) }
end

check "a Binding sees and changes the locals of compiled code" do
  def reveal(&block) = block.binding
  def with_locals(number, late)
    doubled = number * 2.0
    reveal {}.local_variable_set(:doubled, :changed) if late
    doubled
  end
  heat { |index| with_locals(index, false) }
  assert_equal [8.0, :changed], [with_locals(4, false), with_locals(4, true)]
end

check "a protected method stays protected once its site is hot" do
  kind = Class.new { protected def secret = 1 }
  peek = proc { |other| other.secret }
  heat { kind.new.instance_exec(kind.new, &peek) }
  assert_raises(NoMethodError) { Object.new.instance_exec(kind.new, &peek) }
end

check "a class variable that an ancestor gains later is reported as overtaken" do
  parent = Class.new
  child = Class.new(parent)
  child.class_variable_set(:@@size, 1)
  assert_equal 1, child.class_variable_get(:@@size)
  parent.class_variable_set(:@@size, 2)
  assert_raises(RuntimeError, /overtaken/) { child.class_variable_get(:@@size) }
end

check "Enumerable notices a new each" do
  total = -> { (1..3).inject { |sum, item| sum + item } }
  heat { total.call }
  Range.prepend(Module.new { def each = yield(7) })
  assert_equal 7, total.call
end

check "a block parameter is called through a redefined Proc#call" do
  def call_it(&block) = block.call(1)
  heat { call_it { |one| one + 1 } }
  assert_equal 2, (call_it { |one| one + 1 })
  assert_raises(NoMethodError) { call_it }
  Proc.define_method(:call) { |_| :replaced }
  assert_equal :replaced, (call_it { |one| one + 1 })
ensure
  Proc.alias_method(:call, :yield)
end

check "send and respond_to? with a literal name follow later definitions" do
  type = Class.new { def first(extra = 0) = 1 + extra }
  object = type.new
  ask = -> { [object.respond_to?(:second), object.send(:first, 1), (object.public_send(:first) rescue :refused)] }
  answers = -> { Array.new(1200) { ask.call }.uniq }
  assert_equal [[false, 2, 1]], answers.call
  type.class_eval { def respond_to_missing?(name, _) = name == :second }
  assert_equal [[true, 2, 1]], answers.call
  type.class_eval { remove_method :respond_to_missing?; private :first }
  assert_equal [[false, 2, :refused]], answers.call
  type.class_eval { attr_reader :second; remove_method :first; def first(extra = 0) = 5 + extra }
  assert_equal [[true, 6, 5]], answers.call
end

check "a call that meets many classes with one method tells when a class has its own" do
  base = Class.new { def kind = :base }
  subjects = Array.new(12) { Class.new(base).new }
  ask = ->(subject) { [subject.kind, subject.nil?, subject.class] }
  heat { |index| ask.(subjects[index % 12]) }
  subjects[11].class.define_method(:kind) { :own }
  subjects[10].class.send(:private, :kind)
  assert_equal [:base, false, subjects[9].class], ask.(subjects[9])
  assert_equal :own, ask.(subjects[11]).first
  assert_raises(NoMethodError) { ask.(subjects[10]) }
  assert_raises(NoMethodError) { ask.(nil) }
end
