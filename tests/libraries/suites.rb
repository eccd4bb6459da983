# How to run each project's own tests. Folders are named as the projects' repositories are.
#
# `needs` lists the other checkouts that go on the load path. `without` leaves files out, and `arguments` single tests.
# A `runner` is given each file, where the files do not run by themselves.
Suite = Struct.new(:name, :files, :needs, :folders, :without, :preload, :runner, :arguments, :environment, keyword_init: true) do
  def initialize(needs: [], folders: %w[lib test], without: [], preload: [], arguments: [], environment: {}, **) = super
end

TEST_UNIT = { needs: %w[test-unit test-unit-ruby-core], folders: %w[lib test test/lib] }.freeze
RSPEC = %w[core expectations mocks support].map { |part| "rspec/rspec-#{part}" }.freeze

def standard_library(name, files = "test/**/test_*.rb", **settings)
  Suite.new(name:, files:, **TEST_UNIT, preload: %w[helper], **settings)
end

SUITES = [
  # The files left out look up names or need the traces gem.
  Suite.new(name: "async", files: "test/**/*.rb", without: %w[net/http.rb scheduler/address.rb provider/async/task.rb],
            needs: %w[sus sus-fixtures-async sus-fixtures-console sus-fixtures-time io-event console fiber-annotation fiber-local fiber-storage],
            folders: %w[lib fixtures], preload: %w[json], runner: File.join(__dir__, "settings/sus.rb"),
            environment: { "IO_EVENT_SELECTOR" => "Select" }),
  Suite.new(name: "concurrent-ruby", files: "spec/**/*_spec.rb", needs: [*RSPEC, "diff-lcs", "timecop"],
            folders: %w[lib/concurrent-ruby lib/concurrent-ruby-edge spec], preload: [File.join(__dir__, "settings/rspec_autorun")],
            arguments: %w[--format progress --no-color --order defined]),
  Suite.new(name: "connection_pool", files: "test/test_*.rb", needs: %w[minitest minitest-mock maxitest], preload: %w[minitest/mock],
            environment: { "BUNDLE_GEMFILE" => File.join(__dir__, "settings/Gemfile") }),
  standard_library("csv", "test/csv/**/test_*.rb", preload: []),
  standard_library("delegate"),
  standard_library("erb"),
  standard_library("fileutils"),
  standard_library("forwardable"),
  # The C half of json and psych is the installed Ruby's, so check out the releases that it comes with.
  # The built-in json serves a folder that is named for its release.
  standard_library("json-2.18.0", "test/json/*_test.rb", preload: [], without: %w[ractor_test.rb]),
  standard_library("logger"),
  # The files left out need Prism's C extension.
  Suite.new(name: "minitest", files: "test/minitest/test_*.rb", without: %w[test_bisect.rb test_path_expander.rb]),
  standard_library("optparse"),
  standard_library("psych", without: %w[test_ractor.rb]),
  Suite.new(name: "rack", files: "test/spec_*.rb", needs: %w[minitest minitest-global_expectations]),
  Suite.new(name: "rake", files: "test/test_*.rb", needs: %w[test-unit]),
  standard_library("securerandom", preload: []),
  standard_library("singleton", preload: []),
  standard_library("tempfile"),
  # What is left out needs openssl, listens on every address or looks up a name.
  standard_library("webrick", without: %w[test_https.rb test_ssl_server.rb test_do_not_reverse_lookup.rb],
                              arguments: %w[connect upstream_proxy restart_after_stop port_numbers].map { |test| "--ignore-name=test_#{test}" })
].freeze
