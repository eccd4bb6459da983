module PG
  # Where and how to connect, from arguments, a connection string or URI, and the environment.
  module Settings
    POSITIONAL = %i[host port options tty dbname user password].freeze

    class << self
      # What the arguments alone say.
      def given(arguments)
        named = Hash === arguments.last ? arguments.pop : {}
        raise ArgumentError, "Extra positional parameter 8: #{arguments[7].inspect}" if arguments.size > POSITIONAL.size

        given = (parse(arguments[0].to_s) if arguments.size == 1) || POSITIONAL.zip(arguments).to_h
        given = present(given).then { it.slice(*Options::ALL.keys).merge(it, present(named)) }.except(:tty)
        given.merge(present(parse(given[:dbname]) || {})) { |key, old, new| key == :dbname || !named.key?(key) ? new : old }
      end

      def from(arguments)
        given = given(arguments)
        service = given[:service] || ENV["PGSERVICE"]
        settings = present(Options.from_environment).merge(service && !service.empty? ? present(Files.service(service)) : {}, given)
        settings[:user] ||= Files.account.name
        settings[:dbname] ||= settings[:user]
        settings[:sslmode] ||= settings[:sslrootcert] == "system" ? "verify-full" : "prefer"
        check(settings.except(:tty))
      end

      # The host, address and port of each server to try.
      def servers(settings)
        hosts, addresses, ports = settings.values_at(:host, :hostaddr, :port).map { it.to_s.split(",", -1) }
        check_counts(hosts, addresses, ports)
        Array.new([hosts.size, addresses.size, 1].max) do |index|
          host, address, port = [hosts[index], addresses[index], ports[ports.size == 1 ? 0 : index]].map { it unless it == "" }
          number = Integer(port || Constants::DEF_PGPORT, exception: false)
          raise ConnectionBad, %(invalid port number: "#{port}") unless number&.between?(1, 65_535)

          [host || address || "/var/run/postgresql", address, number]
        end
      end

      def utf8?(name) = Options::ALL[:client_encoding][1].match?(name.to_s)

      # Gives nil for what is just a name.
      def parse(text)
        return parse_uri(text) if text&.start_with?("postgres://", "postgresql://")

        parse_pairs(text) if text&.include?("=")
      end

      private

      # `requiressl` is the old way to give a mode, and the later of the two counts.
      def present(settings)
        pairs = settings.map { |key, value| [key.to_sym, value.to_s] }.reject { |_, value| value.empty? }
        pairs.to_h { |key, value| key == :requiressl ? [:sslmode, value.start_with?("1") ? "require" : "prefer"] : [key, value] }
      end

      def check(settings)
        settings.each { |name, value| Options.check(name, value) }
        lowest, highest = settings.values_at(:ssl_min_protocol_version, :ssl_max_protocol_version)
        raise ConnectionBad, "invalid SSL protocol version range" if lowest && highest && lowest.casecmp(highest) > 0
        return settings unless settings[:sslrootcert] == "system" && settings[:sslmode] != "verify-full"

        raise ConnectionBad, %(weak sslmode "#{settings[:sslmode]}" may not be used with sslrootcert=system (use "verify-full"))
      end

      def check_counts(hosts, addresses, ports)
        count = [hosts.size, addresses.size, 1].max
        is_uneven = [hosts, addresses].any? { it.size.between?(1, count - 1) }
        raise ConnectionBad, "could not match #{hosts.size} host names to #{addresses.size} hostaddr values" if is_uneven
        raise ConnectionBad, "could not match #{ports.size} port numbers to #{count} hosts" unless ports.size < 2 || ports.size == count
      end

      def parse_pairs(text)
        pairs = {}
        rest = text.gsub(/\G\s*(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|(?!')((?:\\.|[^\s\\])*))/m) do
          key, quoted, bare = Regexp.last_match.captures
          pairs[key.to_sym] = (quoted || bare).gsub(/\\(.)/m, '\1')
          ""
        end
        return pairs if rest.strip.empty?

        raise ConnectionBad, "malformed connection string#{": unterminated quoted string" if rest.match?(/\A\s*\w+\s*=\s*'/)}"
      end

      def parse_uri(text)
        user, password, places, name, query =
          %r{://(?:([^:@/]*)(?::([^@/]*))?@)?([^/?]*)(?:/([^?]*))?(?:\?(.*))?\z}m.match(text).captures
        hosts, ports = places.split(",").map { /\A(?:\[([^\]]*)\]|([^:]*)):?(.*)/m.match(it).captures }
                             .map { |bracketed, plain, port| [bracketed || plain, port] }.transpose
        pairs = { user:, password:, host: hosts&.join(","), port: ports&.join(","), dbname: name }
        query&.split("&")&.each do |pair|
          key, value = pair.split("=", 2)
          raise ConnectionBad, %(missing key/value separator "=" in URI query parameter) unless value

          pair == "ssl=true" ? pairs[:sslmode] = "require" : pairs[key.to_sym] = value
        end
        pairs.compact.transform_values { |value| value.b.gsub(/%\h\h/) { it[1, 2].hex.chr }.force_encoding("UTF-8") }
      end
    end
  end
  private_constant :Settings
end
