module Rutile::HTTP
  # The options of `serve`. Sizes are in bytes and times in seconds.
  module Settings
    KINDS = {
      count: %i[workers threads max_header_size max_body_size max_connections min_rate max_worker_memory],
      time: %i[header_timeout transfer_timeout idle_timeout drain_timeout request_timeout],
      path: %i[socket tls_cert tls_key],
      address: %i[host port stats_port],
      log: %i[access_log],
      flag: %i[early_hints]
    }.flat_map { |kind, names| names.map { [it, kind] } }.to_h.freeze
    DEFAULTS = {
      host: "127.0.0.1", port: 9292, max_header_size: 32 << 10, max_body_size: 16 << 20, max_connections: 16_384, min_rate: 1024,
      header_timeout: 10.0, transfer_timeout: 30.0, idle_timeout: 60.0, drain_timeout: 30.0
    }.freeze
    # The size of Active Record's pool, unless the same variable sets that too.
    THREADS = 5
    LARGEST_COUNT = 1 << 60
    LONGEST_TIME = 1e9
    UNITS = { "" => 0, "K" => 10, "M" => 20, "G" => 30 }.freeze
    FLAGS = { "true" => true, "false" => false }.freeze

    def self.checked(given)
      settings = DEFAULTS.merge(given.to_h { |name, value| [name, checked_value(name, value)] })
      raise ArgumentError, "tls_cert and tls_key must be given together" if settings[:tls_cert].nil? != settings[:tls_key].nil?

      settings[:workers] ||= Etc.nprocessors
      demand(settings[:workers] <= Thread::Isolated.limit, :workers, "at most Thread::Isolated.limit")
      settings[:threads] ||= checked_value(:threads, parse(:threads, ENV["RAILS_MAX_THREADS"] || THREADS))
      settings
    end

    def self.checked_value(name, value)
      kind = KINDS.fetch(name) { raise ArgumentError, "unknown keyword: #{name.inspect}" }
      return if value.nil? && !DEFAULTS.key?(name)

      case kind
      when :count then demand(Integer === value && value > 0, name, "a positive Integer") && value.clamp(..LARGEST_COUNT)
      when :time then demand(Numeric === value && value.real? && value > 0, name, "a positive number") && value.to_f.clamp(..LONGEST_TIME)
      when :flag then demand(FLAGS.value?(value), name, "true or false") && value
      when :path then File.path(value)
      when :log then FLAGS.value?(value) || IO === value ? value : File.path(value)
      else value
      end
    end

    def self.demand(holds, name, what) = holds || raise(ArgumentError, "#{name} must be #{what}")

    # The value that a command line or a variable means. What means none stays as it is, and is then refused.
    def self.parse(name, value)
      return value unless String === value

      case KINDS[name]
      when :count then value.match(/\A(\d+)([KMG]?)\z/i) { Integer(it[1], 10) << UNITS[it[2].upcase] } || value
      when :time then Float(value, exception: false) || value
      when :flag, :log then FLAGS.fetch(value, value)
      else value
      end
    end

    # In the order that `Primitive.http_start` takes them.
    def self.limits(settings)
      settings.values_at(:max_header_size, :max_body_size, :max_connections, :min_rate, :header_timeout, :transfer_timeout, :idle_timeout)
    end
  end
end
