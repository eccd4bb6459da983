module JobService
  # The Rack app.
  class API
    class Refusal < StandardError
      attr_reader :status, :headers

      def initialize(status, message, headers = {})
        super(message)
        @status = status
        @headers = headers
      end
    end

    DEFAULTS = { "task" => nil, "args" => [], "timeout" => 60, "retries" => 3 }.freeze
    TIMEOUTS = (0.001..86_400)
    RETRIES = (0..100)
    # Below JSON's own limit, so that a job that holds such a value can still be shown.
    MAX_NESTING = 64

    def initialize(store) = @store = store

    def call(env)
      route(env)
    rescue Refusal => refusal
      reply(refusal.status, { error: refusal.message }, refusal.headers)
    rescue Store::Unavailable => error
      env["rack.errors"].puts "job service: #{error.message}"
      reply(503, { error: "the database is unavailable" })
    end

    private

    def route(env)
      method, path = env.values_at("REQUEST_METHOD", "PATH_INFO")
      id = path[%r{\A/jobs/(\d{1,18})\z}, 1]&.to_i
      raise Refusal.new(404, "no such path") unless id || path == "/jobs"

      case [method, id]
      in ["GET" | "HEAD", nil] then reply(200, @store.counts)
      in ["POST", nil] then submit(fields_of(env))
      in ["GET" | "HEAD", _] then reply(200, find(id).to_h)
      in ["DELETE", Integer] then cancel(id)
      else raise Refusal.new(405, "#{method} is not allowed here", { "allow" => "GET, HEAD, #{id ? "DELETE" : "POST"}" })
      end
    end

    # Insisting on the type keeps web pages from submitting jobs through a visitor's browser.
    def fields_of(env)
      raise Refusal.new(415, "send application/json") unless env["CONTENT_TYPE"]&.match?(%r{\Aapplication/json *(;|\z)}i)

      text = env["rack.input"].read.force_encoding(Encoding::UTF_8).delete_prefix("\uFEFF")
      # Generating it refuses what could be parsed but not stored, such as 1e999 and invalid UTF-8.
      JSON.parse(text, max_nesting: MAX_NESTING).tap { |fields| JSON.generate(fields) }
    rescue JSON::JSONError
      raise Refusal.new(400, "the body is not valid JSON")
    end

    def submit(fields)
      insist(fields.is_a?(Hash) && (fields.keys - DEFAULTS.keys).empty?, "send an object of #{DEFAULTS.keys.join(", ")}")
      task, args, timeout, retries = DEFAULTS.merge(fields).values
      tasks = Tasks.singleton_methods.map(&:name).sort
      insist(tasks.include?(task), "task must be one of #{tasks.join(", ")}")
      insist(args.is_a?(Array), "args must be an array")
      insist(TIMEOUTS.cover?(timeout), "timeout must be seconds in #{TIMEOUTS}")
      insist(retries.is_a?(Integer) && RETRIES.cover?(retries), "retries must be an integer in #{RETRIES}")
      job = @store.add(task, args, timeout, retries)
      reply(201, job.to_h, { "location" => "/jobs/#{job.id}" })
    end

    def cancel(id)
      job = @store.cancel(id) || find(id)
      raise Refusal.new(409, "the job has already #{job.state}") unless %w[running cancelled].include?(job.state)

      reply(job.state == "running" ? 202 : 200, job.to_h)
    end

    def find(id) = @store.find(id) || raise(Refusal.new(404, "no such job"))
    def insist(condition, message) = condition || raise(Refusal.new(422, message))

    def reply(status, document, headers = {})
      [status, { "content-type" => "application/json", **headers }, [JSON.generate(document), "\n"]]
    end
  end
end
