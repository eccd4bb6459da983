# Runs tests of one of MRI's files for `score`, and logs each event as a line of Base64 words.
# With no test's name in the file TODO, it lists the tests instead.
file, log, todo = ARGV.shift(3)
%w[test/unit socket tempfile etc].each { require _1 } # The tests take these for granted.
Test::Unit::Runner.class_variable_set(:@@stop_auto_run, true)
EnvUtil::Debugger.singleton_class.prepend(Module.new { def search = nil })
EnvUtil.capture_global_values

# rubocop:disable Lint/RescueException -- whatever ends a test is its result
class MriScore
  def initialize(log)
    @pid = Process.pid
    @log = File.open(log, "ab")
    @log.sync = true
  end

  def run(file, todo)
    load_tests(file)
    Kernel.send(:public, :callcc) if defined?(callcc) # The guards ask `respond_to?`.
    wanted = File.binread(todo).split("\n").to_h { |name| [name, true] }
    tests.each do |name, suite, method|
      say("list", name) if wanted.empty?
      run_test(name, suite, method) if wanted[name]
    end
    say("end", "")
    exit!(0)
  end

  private

  def load_tests(file)
    require file
  rescue Exception => error
    say("load", "", describe(error))
  end

  def tests
    suites = Test::Unit::TestCase.test_suites.select(&:name)
    suites.flat_map { |suite| suite.test_methods.map { |method| ["#{suite.name}##{method}".b, suite, method] } }.sort_by(&:first)
  end

  def run_test(name, suite, method)
    say("start", name)
    test = suite.new(method)
    test.instance_variable_set(:@__runner_options__, {})
    errors = [[:before_setup, :setup, :after_setup, method], %i[before_teardown teardown after_teardown]].map do |steps|
      steps.each { |step| test.__send__(step) }
      nil
    rescue Exception => error
      error
    end
    error = errors.compact.first
    return say("pass", name, nil) unless error

    say(Test::Unit::PendedError === error ? "omit" : "fail", name, describe(error))
  end

  def say(*words)
    exit!(0) if Process.pid != @pid # A test's forked child has come back here.
    @log.write(words.map { |word| [word.to_s.b[0, 1500]].pack("m0") }.join(" ") << "\n")
  end

  def describe(error)
    where = (error.backtrace || []).find { |line| line.include?("/test/mri/") }.to_s[%r{[^/]*\.rb:\d+}]
    "#{where} #{error.class}: ".b << error.message.to_s.b
  rescue Exception
    error.class.to_s
  end
end
# rubocop:enable Lint/RescueException

MriScore.new(log).run(file, todo)
