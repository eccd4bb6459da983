require_relative "../check"

def isolated(*arguments, &) = Thread::Isolated.new(*arguments, &).value

module Shop
  Config = Struct.new(:currency, :taxes, :on_sale)
  @@mode = :default

  def self.config = @config ||= Config.new("USD", {})
  def self.configure = yield(config)
  def self.mode = @@mode

  def self.go_live(token)
    @@mode = :live
    @@token = token
  end
end

def prices = @prices ||= {}
def remember(name) = @remembered = name

check "settings that were made at run time arrive" do
  rate = 2
  Shop.configure do |config|
    config.currency = "EUR"
    config.taxes[:vat] = 20
    config.on_sale = ->(price) { price * rate }
  end
  Shop.go_live("abc")
  seen = isolated { [Shop.config.currency, Shop.config.taxes, Shop.config.on_sale.call(4), Shop.mode, Shop.class_variable_get(:@@token)] }
  assert_equal ["EUR", { vat: 20 }, 8, :live, "abc"], seen
  Shop.remove_class_variable(:@@token)
  assert_equal [:@@mode], (isolated { Shop.class_variables })
end

class Bare; end

check "a class's first variable arrives" do
  isolated { nil }
  Bare.instance_variable_set(:@first, 1)
  assert_equal 1, (isolated { Bare.instance_variable_get(:@first) })
end

check "globals arrive, and each heap's are its own" do
  $region = +"north"
  alias $area $region
  assert_equal ["global-variable", true, "north!", "north!"], (isolated { [defined?($region), global_variables.include?(:$region), $region << "!", $area] })
  assert_equal ["north", nil], (isolated { $fresh = 1; [$region, defined?($never)] })
  assert_equal ["north", nil], [$region, $fresh]
  assert_equal [1, "north"], (isolated { $fresh = 1; isolated { [$fresh, $region] } })
end

check "a hot loop sees a global that it has not touched before" do
  $step = 3
  assert_equal 3, (isolated { (1..5000).sum { it == 5000 ? $step : 0 } })
end

check "a traced global stays traced" do
  $changes = []
  trace_var(:$watched) { $changes << it }
  assert_equal [1], (isolated { $watched = 1; $changes })
end

check "main's variables arrive, however they are first touched" do
  prices[:tea] = 3
  @owner = "parent"
  assert_equal({ tea: 3 }, isolated { prices })
  assert_equal %i[@prices @owner], (isolated { instance_variables })
  assert_equal ["instance-variable", "parent"], (isolated { [defined?(@owner), instance_variable_get(:@owner)] })
  assert_equal ["child", { tea: 3 }], (isolated { @owner = "child"; [@owner, @prices] })
  assert_equal ["parent", nil], (isolated { [remove_instance_variable(:@owner), @owner] })
  assert_equal ["parent", 1], (isolated { @depth = 1; isolated { [@owner, @depth] } })
  assert_equal "parent", (isolated { TOPLEVEL_BINDING.eval("@owner") })
end

class Roomy
  def initialize(fills) = (@a, @b, @c, @d, @e, @f = 1 if fills)
end

check "code that has run on other objects does not hide main's variables" do
  @remembered = :parent
  seen = isolated do
    3000.times { Roomy.new(false).send(:remember, it) }
    remember(:child)
    [@remembered, @owner]
  end
  assert_equal [:child, "parent"], seen
end

MISSING = Object.new

check "one object is one object, wherever it is held" do
  $fallback = @fallback = Shop.config.taxes[:none] = MISSING
  Shop.class_variable_set(:@@fallback, MISSING)
  seen = isolated(MISSING) { |given| [$fallback, @fallback, Shop.config.taxes[:none], Shop.class_variable_get(:@@fallback), given].map { it.equal?(MISSING) } }
  assert_equal [true] * 5, seen
  assert isolated(Shop.config) { |given| given.equal?(Shop.config) }
end

check "a lock or a queue is refused as an argument, even if a variable holds it" do
  @jobs = Queue.new
  $lock = Mutex.new.lock
  assert_raises(TypeError, "a Thread::Queue cannot cross to another heap (at args[0])") { isolated(@jobs) { nil } }
  assert_raises(TypeError, /Mutex.*args\[0\]\[:lock\]/) { isolated({ lock: $lock }) { nil } }
  assert_equal [false, true], (isolated { [$lock.locked?, @jobs.empty?] })
end

STEPS = []

check "hooks run in order in nested heaps and restarted children, with the variables that they use" do
  label = :early
  assert_equal nil, (Rutile.on_new_heap { STEPS << label })
  Rutile.on_new_heap { STEPS << Thread.current.equal?(Thread.main) }
  label = :late
  assert_equal [:late, true] * 2, (isolated { isolated { STEPS } })
  assert_equal [:late, true, :late, true, :own], (isolated { Rutile.on_new_heap { STEPS << :own }; isolated { STEPS } })

  seen = Channel.new(2)
  supervisor = Supervisor.new.on_crash { nil }
  supervisor.add_child(->(out) { out << STEPS; raise "once more" if out.size == 1 }, seen)
  supervisor.join
  assert_equal [[:late, true]] * 2, [seen.receive, seen.receive]
  assert_equal [], STEPS
  assert_raises(ArgumentError) { Rutile.on_new_heap }
end

check "a hook's exception is the thread's" do
  failure = isolated do
    Rutile.on_new_heap { raise KeyError, "no settings" }
    isolated { :not_reached }
  rescue KeyError => error
    error.message
  end
  assert_equal "no settings", failure
end
