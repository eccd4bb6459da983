module Rutile::HTTP
  # One set of traps for all the servers of a heap, which may end in any order.
  module Signals
    ORDERS = { "TERM" => :stop, "USR1" => :replace_workers, "USR2" => :restart }.freeze

    class << self
      # Pushes each signal's order to `queue` while the block runs.
      def notify(queue)
        # Keyed by Thread, which a new heap cannot inherit: it has none of this heap's traps either.
        is_first = @queues.nil?
        (@queues ||= {})[Thread.current] = queue
        @previous = names.to_h { |name| [name, Signal.trap(name) { deliver(name, it) }] } if is_first
        yield
      ensure
        @queues.delete(Thread.current)
        if @queues.empty?
          @queues = nil
          @previous.each { |name, handler| Signal.trap(name, handler) }
        end
      end

      def any_server? = !@queues.nil?

      private

      # Only the main heap may replace the program.
      def names = Primitive.main_heap? && Restart.prepare ? ORDERS.keys : ORDERS.keys - ["USR2"]

      # A handler that the program had still runs. Unless it is for SIGTERM, the signal means only what that says.
      def deliver(name, number)
        own = @previous[name] if @previous[name].respond_to?(:call)
        @queues&.each_value { it << [ORDERS[name]] } if name == "TERM" || !own
        own&.call(number)
      end
    end
  end
end
