module Rutile::HTTP
  # An isolated thread that builds the app, and runs a thread for each connection that it is sent.
  class Worker
    DRAIN_INTERVAL = 0.05

    # It reports true once it has an app, or else the error. Nobody listens when it has been restarted.
    def self.run(inbox, reports, address, limits, builder, arguments)
      app = builder.call(*arguments)
      raise TypeError, "the block must give a Rack app, not #{Primitive.describe(app)}" unless app.respond_to?(:call)
    rescue Exception => error # rubocop:disable Lint/RescueException -- `serve` raises it
      raise unless report(reports, Primitive.pack_exception(error))
    else
      report(reports, true)
      new(app, address, limits).serve(inbox)
    end

    # Gives nil if nobody listens.
    def self.report(reports, news)
      reports << news
    rescue IOError
      nil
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
