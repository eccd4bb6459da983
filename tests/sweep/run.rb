# Calls every core method with odd arguments and with blocks that change the receiver. Any exception is fine. A panic, a
# crash or a call that Timeout cannot end is printed as Ruby, and makes the status 1.
#
#   rutile tests/sweep/run.rb [CALLS_PER_METHOD] [SEED] [TEXT_IN_RECEIVER_OR_METHOD]
require_relative "../support/quarantine"
require_relative "values"

CALLS = Integer(ARGV.fetch(0, 100))
SEED = Integer(ARGV.fetch(1, 1))
FILTER = ARGV.fetch(2, "")
TIMEOUT = 0.005

Call = Data.define(:receiver, :name, :arguments, :keyword, :block) do
  def to_s = "r = (#{receiver}); r.__send__(#{[name.inspect, *arguments, *keyword&.join(": "), "&#{block}"].join(", ")})"

  def run
    r = MAKE[receiver].call(nil)
    keywords = keyword ? { keyword[0] => MAKE[keyword[1]].call(r) } : {}
    r.__send__(name, *arguments.map { MAKE[it].call(r) }, **keywords, &MAKE[block].call(r))
  rescue Exception # rubocop:disable Lint/RescueException
    nil
  end
end

MAKE = [*RECEIVERS, *MODULES, *ARGUMENTS, *BLOCKS].to_h { [it, eval("->(r) { (#{it}) }")] }

def methods_of(receiver)
  object = MAKE[receiver].call(nil)
  names = MODULES.include?(receiver) ? object.singleton_methods | (object.methods & [:new, :allocate]) : object.methods
  # What all objects share is called on the plain one only.
  names = names.reject { object.method(it).owner >= Object } unless receiver == "Object.new" || receiver == "Kernel"
  names |= %i[initialize initialize_copy].select { object.respond_to?(it, true) } unless MODULES.include?(receiver)
  (names - LEFT_OUT).sort.select { "#{receiver} #{it}".include?(FILTER) }.map { object.method(it) }
end

def calls_of(receiver, method, random)
  keywords = method.parameters.filter_map { |kind, name| name if kind == :key }
  Array.new(method.arity == 0 ? CALLS.clamp(..BLOCKS.size * 2) : CALLS) do
    count = method.arity >= 0 ? method.arity : [0, 1, 1, 1, 2, 2, 2, 3, 5].sample(random:)
    keyword = [keywords.sample(random:), ARGUMENTS.sample(random:)] if keywords.any? && random.rand(3) == 0
    Call.new(receiver, method.name, Array.new(count) { ARGUMENTS.sample(random:) }, keyword, BLOCKS.sample(random:))
  end.uniq
end

$stdout.sync = true
total = faults = 0
Quarantine.in_scratch_folder do
  random = Random.new(SEED)
  (RECEIVERS + MODULES).each do |receiver|
    calls = methods_of(receiver).flat_map { calls_of(receiver, it, random) }
    total += calls.size
    while (fatal = Quarantine.first_fatal(calls, timeout: TIMEOUT))
      faults += 1
      puts calls[fatal.index], "  #{fatal.reason}"
      calls = calls.drop(fatal.index + 1).drop_while { it.name == calls[fatal.index].name }
    end
  end
end
puts "#{total} calls, #{faults} fatal"
exit faults == 0
