# Through the program's own `require`, which knows of gems.
Primitive.main_object.__send__(:require, "rspec/core")
require "rutile/explored_suite"

module Rutile
  # Explores each RSpec example that starts a thread, before it runs as usual.
  module RSpecExplorer
    SUITE = ExploredSuite.new

    def run(group_instance, reporter)
      return super if pending? || skipped? || RSpec.configuration.dry_run?

      race = SUITE.race_in(id) do
        super(group_instance, RSpec::Core::NullReporter)
        raise exception if exception
      end
      race ? fail_with_exception(reporter, race) : super
    end

    RSpec::Core::Example.prepend(self)
    RSpec.configure { |config| config.after(:suite) { SUITE.finish } }

    module Selection
      def filtered_examples = super.select { SUITE.selects?(it.id) }
    end
    RSpec::Core::ExampleGroup.singleton_class.prepend(Selection)
  end
  private_constant :RSpecExplorer
end
