module Rutile::HTTP
  # A server's figures, and the Rack app that shows them.
  class Statistics
    WORKER = %i[pid busy requests memory restarts].freeze

    class << self
      # That of this worker, or of the server that this heap started last.
      attr_accessor :hub

      def current = hub && new(hub).to_h
    end

    def initialize(hub) = @hub = hub

    def to_h
      connections, queued, workers = Primitive.http_statistics(@hub)
      { connections:, queued:, workers: workers.map { WORKER.zip(it).to_h } }
    end

    def call(_env)
      require "json"
      [200, { "content-type" => "application/json" }, [JSON.generate(to_h), "\n"]]
    end
  end
end
