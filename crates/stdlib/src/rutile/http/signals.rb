module Rutile::HTTP
  # One set of traps for all the servers of a heap, which may end in any order.
  module Signals
    ORDERS = { "TERM" => :stop, "USR1" => :replace_workers, "USR2" => :restart }.freeze

    class << self
      # Pushes each signal's order to `queue` while the block runs.
      def notify(queue)
        install unless any_server?
        @queues[Thread.current] = queue
        yield
      ensure
        @queues.delete(Thread.current)
        if @queues.empty?
          @installer = nil
          @previous.each { |name, handler| Signal.trap(name, handler) }
        end
      end

      def any_server? = !@installer.nil?

      private

      def install
        # A new heap finds a Thread's variable unset, and it has none of this heap's traps either.
        @installer = Thread.current
        @queues = {}
        @previous = names.to_h { |name| [name, Signal.trap(name) { deliver(name, it) }] }
      end

      # Only the main heap may replace the program.
      def names = Primitive.main_heap? && Restart.prepare ? ORDERS.keys : ORDERS.keys - ["USR2"]

      # A handler that the program had still runs. Unless it is for SIGTERM, the signal means only what that says.
      def deliver(name, number)
        own = @previous[name] if @previous[name].respond_to?(:call)
        @queues.each_value { it << [ORDERS[name]] } if name == "TERM" || !own
        own&.call(number)
      end
    end
  end
end
