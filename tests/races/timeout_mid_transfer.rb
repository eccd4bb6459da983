# A timeout lands between the two halves of a transfer.
# switches: 1
FIXED = ARGV.include?("fixed")

require "timeout"

accounts = { from: 10, to: 0 }
adjust = ->(name, amount) { accounts[name] += amount }
begin
  Timeout.timeout(0.01) do
    Thread.handle_interrupt(FIXED ? { Object => :never } : {}) do
      adjust.call(:from, -5)
      adjust.call(:to, 5)
    end
  end
rescue Timeout::Error
  nil
end
raise "money vanished: #{accounts}" unless accounts.values.sum == 10
