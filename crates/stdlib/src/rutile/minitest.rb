# Through the program's own `require`, which knows of gems.
Primitive.main_object.__send__(:require, "minitest")
require "rutile/explored_suite"

module Rutile
  # Explores each Minitest test that starts a thread, before it runs as usual.
  module MinitestExplorer
    SUITE = ExploredSuite.new

    module Selection
      def runnable_methods = super.select { SUITE.selects?("#{self}##{it}") }
    end

    def run
      started = Minitest.clock_time
      race = SUITE.race_in("#{self.class}##{name}") do
        result = super()
        failure = result.failure unless result.skipped?
        raise Minitest::UnexpectedError === failure ? failure.error : failure if failure
      end
      return super unless race

      details = race.cause&.message.to_s.scrub.strip.lines.drop(1).join
      failures << Minitest::Assertion.new([race.message, details].reject(&:empty?).join("\n\n"))
      failures.last.set_backtrace(race.backtrace.empty? ? [method(name).source_location.join(":")] : race.backtrace)
      self.time = Minitest.clock_time - started
      Minitest::Result.from(self)
    end

    Minitest::Test.prepend(self)
    Minitest::Test.singleton_class.prepend(Selection)
    Minitest.after_run { SUITE.finish }
  end
  private_constant :MinitestExplorer
end
