module Rutile
  class RaceError < StandardError
    attr_reader :token

    def initialize(message = nil, token: nil)
      super(message)
      @token = token
    end
  end

  def self.explore(schedules = 1000, seed: nil, stall: 0.05, budget: nil, replay: nil, &block)
    raise ArgumentError, "called without a block" unless block

    require "rutile/exploration"
    Exploration.new(schedules, seed:, stall:, budget:).check(replay, &block)
  end
end
