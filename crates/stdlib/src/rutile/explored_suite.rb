require "rutile/exploration"

module Rutile
  # What `rutile/minitest` and `rutile/rspec` share: settings, the choice of a test to replay, and the closing summary.
  class ExploredSuite
    def initialize
      @token = ENV.fetch("RUTILE_REPLAY", nil)
      @seed = setting("RUTILE_SEED") { Integer(it) } || Random.new.rand(1_000_000)
      @exploration = Exploration.new(setting("RUTILE_SCHEDULES") { Integer(it) } || 1000,
                                     seed: @seed,
                                     stall: setting("RUTILE_STALL") { Float(it) } || 0.05,
                                     budget: setting("RUTILE_BUDGET") { Float(it) } || 10)
      @results = []
    end

    def replaying? = !@token.nil?
    def selects?(test) = !replaying? || Primitive.replay_token_problem(@token, test).nil?

    # The block runs the test, and raises if that fails. Gives a RaceError, or nil.
    def race_in(test, &)
      return if Primitive.simulated?

      result = explore(test, &)
      @results << [test, result]
      return unless result.failed?

      result.show_output if replaying?
      cause = result.error
      command = "RUTILE_REPLAY=#{result.token} #{Primitive.command_line}"
      error = RaceError.new("#{result.summary(cause)}To run it again:\n  #{command}", token: result.token)
      error.set_backtrace(cause&.backtrace || [])
      raise error, cause:
    rescue RaceError => error
      error
    end

    def finish
      return if Primitive.simulated?

      abort "rutile: RUTILE_REPLAY is the token of none of these tests" if replaying? && @results.empty?
      $stderr.puts(replaying? ? replay_summary : summary)
    end

    private

    def setting(name)
      yield ENV.fetch(name) if ENV.key?(name)
    rescue ArgumentError
      raise ArgumentError, "#{name} must be a number, not #{ENV.fetch(name).inspect}"
    end

    def explore(test, &)
      @exploration.run(test, @token, is_selective: true, &)
    rescue ThreadError
      Exploration::Result.new(:cannot_fork)
    end

    def replay_summary = @results.any? { it.last.failed? } ? [] : "rutile: the replayed schedule passed"

    def summary
      explored = @results.map(&:last).select { it.failed? || it.threads.to_i > 1 }
      passed = explored.reject(&:failed?)
      cut_short = passed.count { it.schedules < @exploration.schedules }
      wait = passed.reject(&:counts_on_timing?).map(&:unexplored_wait).max.to_f.ceil(2)
      ["rutile: explored #{explored.size} of #{@results.size} tests in #{explored.sum(&:schedules)} schedules, " \
       "and #{explored.size - passed.size} failed (RUTILE_SEED=#{@seed})",
       *("  #{cut_short} ran out of time; RUTILE_BUDGET gives each more seconds" if cut_short > 0),
       *("  timeouts and sleeps of up to #{wait} s went unexplored; RUTILE_STALL=#{wait} lets them end anywhere" if wait > 0),
       *@results.filter_map { |test, result| "  explored with no stalls, since it counts on timing: #{test}" if result.counts_on_timing? },
       *@results.filter_map { |test, result| obstacle(result)&.then { "  not explored, since #{it}: #{test}" } }]
    end

    def obstacle(result)
      case result.verdict
      when :fails_in_plain_order then "it fails in the plain order"
      when :cannot_fork then "an isolated thread was alive"
      else "no schedule ended within the budget" if result.schedules == 0
      end
    end
  end
  private_constant :ExploredSuite
end
