module Rutile::HTTP
  # One trap for all the servers of a heap, which may end in any order. The program's own handler still runs.
  module Sigterm
    # Pushes to `queue` on each SIGTERM while the block runs.
    def self.notify(queue)
      # Keyed by Thread, which a new heap cannot inherit: it has none of this heap's traps either.
      is_first = @queues.nil?
      (@queues ||= {})[Thread.current] = queue
      @previous = Signal.trap("TERM") { |number| deliver(number) } if is_first
      yield
    ensure
      @queues.delete(Thread.current)
      if @queues.empty?
        @queues = nil
        Signal.trap("TERM", @previous)
      end
    end

    def self.deliver(number)
      @queues&.each_value { |queue| queue << :sigterm }
      @previous.call(number) if @previous.respond_to?(:call)
    end
  end
end
