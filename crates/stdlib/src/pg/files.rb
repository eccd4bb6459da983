module PG
  # The files that libpq reads: services, passwords, and those for TLS.
  module Files
    SYSTEM_FOLDER = "/etc/postgresql-common".freeze

    class << self
      def in_home(name) = File.join(ENV["HOME"].then { it.nil? || it.empty? ? account.dir : it }, name)

      def account(id = Process.euid)
        require "etc"
        Etc.getpwuid(id)
      rescue ArgumentError
        raise ConnectionBad, "local user with ID #{id} does not exist"
      end

      # The settings of the first section of that name, in the user's file or else in the system's.
      def service(name)
        named = ENV.fetch("PGSERVICEFILE", nil)
        raise ConnectionBad, %(service file "#{named}" not found) if named && !File.exist?(named)

        paths = [named || in_home(".pg_service.conf"), File.join(ENV.fetch("PGSYSCONFDIR", SYSTEM_FOLDER), "pg_service.conf")]
        paths.lazy.filter_map { section(it, name) if File.file?(it) }.first or raise ConnectionBad, %(definition of service "#{name}" not found)
      end

      # The first match in the password file, which counts only if others cannot read it.
      def saved_password(settings, host, port)
        path = settings[:passfile] || in_home(".pgpass")
        return unless File.file?(path)
        return warn(%(WARNING: password file "#{path}" has group or world access; permissions should be u=rw (0600) or less)) if shared?(path)

        wanted = [host.start_with?("/") ? "localhost" : host, port.to_s, *settings.values_at(:dbname, :user)].map(&:b)
        entries = File.binread(path).lines(chomp: true).map do |line|
          line.scan(/\G((?:\\.|[^:\\])*)(?::|\z)/).flatten.map { it == "*" ? :any : it.gsub(/\\(.)/, '\1') }
        end
        found = entries.find { |entry| entry.size > 4 && wanted.zip(entry).all? { |want, field| field == :any || field == want } }
        found && (found[4] == :any ? "*" : found[4])
      end

      def roots(settings) = settings[:sslrootcert] || existing("root.crt")

      # Unlike libpq, it refuses a list that is named and missing.
      def revocations(settings) = settings.values_at(:sslcrl, :sslcrldir).compact.then { it.empty? ? [*existing("root.crl")] : it }

      # The paths of the client's certificate and key, and the key's password.
      def identity(settings)
        certificate = settings[:sslcert] || in_home(".postgresql/postgresql.crt")
        return [] if settings[:sslcertmode] == "disable" || !File.exist?(certificate)

        key = settings[:sslkey] || in_home(".postgresql/postgresql.key")
        raise Rutile::DatabaseLink::Broken, %(certificate present, but not private key file "#{key}") unless File.file?(key)

        # Root may let a group read it, which is how keys are handed to services.
        forbidden = File.stat(key).uid == 0 ? 0o037 : 0o077
        raise Rutile::DatabaseLink::Broken, %(private key file "#{key}" has group or world access) if shared?(key, forbidden)

        [certificate, key, settings[:sslpassword]]
      end

      private

      def existing(name) = in_home(".postgresql/#{name}").then { it if File.exist?(it) }
      def shared?(path, bits = 0o077) = File.stat(path).mode.anybits?(bits)

      def section(path, name)
        lines = File.binread(path).lines.map(&:strip).grep_v(/\A(#|\z)/).drop_while { it != "[#{name}]".b }
        return if lines.empty?

        lines.drop(1).take_while { !it.start_with?("[") }.reverse.to_h do |line|
          key, value = line.force_encoding(Encoding::UTF_8).split("=", 2)
          value && key != "service" ? [key, value] : raise(ConnectionBad, %(syntax error in service file "#{path}"))
        end
      end
    end
  end
  private_constant :Files
end
