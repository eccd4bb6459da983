# Runs files under sus without the project's config/sus.rb, which only adds the gems for coverage and tracing.
require "sus"
require "sus/config"

config = Sus::Config.new(Dir.pwd, ARGV)
assertions = Sus::Assertions.default(output: Sus::Output::Null.new)
registry = config.registry
config.before_tests(assertions)
registry.call(assertions)
config.after_tests(assertions)
