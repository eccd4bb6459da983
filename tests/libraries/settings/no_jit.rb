# One of csv's test files asks RubyVM for a JIT to choose a timeout, and so loads only where that constant exists.
RubyVM = Module.new unless defined?(RubyVM)
