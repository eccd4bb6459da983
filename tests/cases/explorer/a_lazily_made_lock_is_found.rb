# The explorer switches after a built-in `new`, fires a long Timeout on request, and does not mistake work for a hang.
require "rbconfig"
require "tmpdir"

def explore(source, *options)
  Dir.mktmpdir do |folder|
    File.write("#{folder}/program.rb", source)
    passed = system(RbConfig.ruby, "--explore=300", "--seed=1", *options, "#{folder}/program.rb", out: File::NULL, err: File::NULL)
    puts passed ? "no failure" : "found"
  end
end

explore(<<~RUBY)
  def lock = $lock ||= Mutex.new
  raise "two locks" unless Array.new(2) { Thread.new { lock } }.map(&:value).uniq.one?
RUBY

leak = <<~RUBY
  require "timeout"
  slots = [:only]
  borrow = -> { slots.pop }
  begin
    Timeout.timeout(5) { slot = borrow.call; begin; slot.to_s; ensure; slots << slot; end }
  rescue Timeout::Error
    nil
  end
  raise "leaked" if slots.empty?
RUBY
explore(leak, "--stall=10")

explore('raise "too slow" unless Thread.new { (1..200_000).sum { it * 2 } }.join(0.1)', "--explore=10")
