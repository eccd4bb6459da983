require "rutile/http"

module Rutile::HTTP
  # What `rackup`, `rails server` and other launchers call. Each worker gets its copy of the app that they have loaded.
  module Handler
    # Options that a launcher has acted on itself, or that mean nothing here.
    LAUNCHERS_OWN = %i[
      AccessLog DoNotReverseLookup Silent builder caching config daemonize debug environment heapfile include log_stdout pid
      profile_file profile_mode quiet require restart_cmd server user_supplied_options warn
    ].freeze
    # What `run` yields.
    Running = Struct.new(:source) do
      def stop = source.cancel
      alias_method :shutdown, :stop
    end

    def run(app, **options)
      settings = Handler.settings(options)
      @running = Running.new(Rutile::Cancellation::Source.new)
      yield @running if block_given?
      # In a variable, the app is part of the image, with its locks, files and closures.
      Handler.app = app
      Rutile::HTTP.serve(token: @running.source.token, **settings) { Handler.app }
    ensure
      Handler.app = @running = nil
    end

    def shutdown = @running ? @running.stop : exit

    def valid_options
      Settings::KINDS.except(:host, :port).to_h { |name, kind| ["#{name}=#{kind.upcase}", "Or set #{Handler.variable(name)}"] }
    end

    class << self
      attr_accessor :app

      def variable(name) = "RUTILE_HTTP_#{name.upcase}"

      def settings(options)
        given = options.compact.transform_keys(Host: :host, Port: :port)
        (given.keys - Settings::KINDS.keys - LAUNCHERS_OWN).each { Kernel.warn("rutile: warning: the server has no option #{it}") }
        settings = from_environment(options).merge(given.slice(*Settings::KINDS.keys)).to_h { |name, value| [name, Settings.parse(name, value)] }
        settings[:socket] ||= settings[:host][%r{\A(?:unix://)?(/.*)}m, 1] if settings[:host]
        settings
      end

      private

      def from_environment(options)
        variables = Settings::KINDS.except(:host, :port).keys.to_h { [it, ENV[variable(it)]] }
        variables[:workers] ||= default_workers(options)
        variables.compact
      end

      # In development Rails keeps Action Cable's broadcasts, its cache and its console in one process's memory.
      def default_workers(options)
        case (count = ENV.fetch("WEB_CONCURRENCY", ""))
        when "" then 1 if options[:environment] == "development" && Object.const_defined?(:Rails)
        when "auto" then nil
        when "0" then 1
        else count
        end
      end
    end
  end
end
