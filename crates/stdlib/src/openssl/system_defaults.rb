module OpenSSL
  module SSL
    # The limits on TLS in the file that OPENSSL_CONF names. What else OpenSSL would act on there is refused.
    module SystemDefaults
      VERSION_SETTERS = { "minprotocol" => :min_version=, "maxprotocol" => :max_version= }.freeze
      SETTERS = { "cipherstring" => :ciphers=, "ciphersuites" => :ciphersuites=, "groups" => :groups=, "curves" => :groups= }.freeze
      # What these hold is built in, or never offered.
      PROVIDERS = %w[default base legacy].freeze

      class << self
        def apply(context)
          commands.each do |name, value|
            command = name.sub(/\A.*\./, "").downcase
            next context.public_send(SETTERS[command], value) if SETTERS.key?(command)

            setter = VERSION_SETTERS[command] or refuse(name)
            context.public_send(setter, (value.delete("v").tr(".", "_") unless value == "None")) unless value.start_with?("DTLS")
          end
        end

        private

        def refuse(name) = raise(SSLError, "#{name} in OPENSSL_CONF is not supported")
        def commands = @commands ||= ENV["OPENSSL_CONF"].then { it && File.file?(it) ? commands_in(Config.load(it)) : {} }

        def commands_in(config)
          modules = config[config.get_value("default", "openssl_conf") || ""]
          unknown = (modules.keys - %w[ssl_conf providers oid_section]) + (config[modules["providers"] || ""].keys - PROVIDERS)
          unknown.each { refuse(it) }
          config[config[modules["ssl_conf"] || ""]["system_default"] || ""]
        end
      end
    end
    private_constant :SystemDefaults
  end
end
