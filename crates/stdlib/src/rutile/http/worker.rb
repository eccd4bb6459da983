module Rutile::HTTP
  # An isolated thread that builds the app, and runs a thread for each connection that it is sent.
  class Worker
    DRAIN_INTERVAL = 0.05

    # It reports nil once it has an app, or else the error. Nobody listens when it has been restarted.
    def self.run(inbox, reports, address, limits, builder, arguments)
      app = builder.call(*arguments)
      raise TypeError, "the block must give a Rack app, not #{Primitive.describe(app)}" unless app.respond_to?(:call)
    rescue Exception => error # rubocop:disable Lint/RescueException -- `serve` raises it
      return report(reports, error) unless reports.closed?

      warn "rutile: a restarted worker could not build the app: #{error.message} (#{error.class})"
      raise
    else
      reports << nil unless reports.closed?
      new(app, address, limits).serve(inbox)
    end

    def self.report(reports, error)
      reports << error
    rescue TypeError
      reports << RuntimeError.new(error.full_message(highlight: false))
    end

    def initialize(app, address, limits)
      @app = app
      @address = address.map(&:freeze)
      @limits = Limits.of_a_connection(limits)
      @connections = {}.compare_by_identity
      @template = {
        "SCRIPT_NAME" => "".freeze,
        "rack.url_scheme" => "http".freeze,
        "rack.input" => EmptyInput.new.freeze,
        "rack.errors" => $stderr,
        # Rack 2 requires the rest.
        "rack.version" => [1, 3].freeze,
        "rack.multithread" => true,
        "rack.multiprocess" => true,
        "rack.run_once" => false
      }
    end

    def serve(inbox)
      inbox.each { |socket, is_surplus| start(socket, is_surplus) }
      until @connections.empty?
        @connections.each_key(&:drain)
        sleep DRAIN_INTERVAL
      end
    end

    private

    def start(socket, is_surplus)
      connection = Connection.new(Primitive.http_open(socket, @template, *@address, @limits), @app)
      @connections[connection] = true
      Thread.new do
        connection.serve(is_surplus)
      ensure
        @connections.delete(connection)
      end
    end
  end
end
