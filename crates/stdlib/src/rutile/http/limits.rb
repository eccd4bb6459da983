module Rutile::HTTP
  # What a client may cost the server. Sizes are in bytes and times in seconds.
  module Limits
    COUNTS = { max_header_size: 32 << 10, max_body_size: 16 << 20, max_connections: 16_384, min_rate: 1024 }.freeze
    TIMES = { header_timeout: 10.0, transfer_timeout: 30.0, idle_timeout: 60.0, drain_timeout: 30.0 }.freeze
    LARGEST_COUNT = 1 << 60

    def self.checked(given)
      COUNTS.merge(TIMES, given.to_h { |name, value| [name, checked_value(name, value)] })
    end

    def self.checked_value(name, value)
      if COUNTS.key?(name)
        raise ArgumentError, "#{name} must be a positive Integer" unless Integer === value && value > 0

        value.clamp(..LARGEST_COUNT)
      elsif TIMES.key?(name)
        raise ArgumentError, "#{name} must be a positive number" unless Numeric === value && value.real? && value > 0

        value.to_f
      else
        raise ArgumentError, "unknown keyword: #{name.inspect}"
      end
    end

    # In the order that `Primitive.http_open` takes them.
    def self.of_a_connection(limits)
      limits.values_at(:max_header_size, :max_body_size, :min_rate, :header_timeout, :transfer_timeout, :idle_timeout)
    end
  end
end
