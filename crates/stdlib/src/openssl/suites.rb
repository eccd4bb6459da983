module OpenSSL
  module SSL
    # The cipher suites and key exchanges that rustls has, by OpenSSL's names.
    module Suites
      # By id, in OpenSSL's order of preference. Those of TLS 1.3 start with "TLS_".
      NAMES = {
        0x1302 => "TLS_AES_256_GCM_SHA384", 0x1303 => "TLS_CHACHA20_POLY1305_SHA256", 0x1301 => "TLS_AES_128_GCM_SHA256",
        0xc02c => "ECDHE-ECDSA-AES256-GCM-SHA384", 0xc030 => "ECDHE-RSA-AES256-GCM-SHA384",
        0xcca9 => "ECDHE-ECDSA-CHACHA20-POLY1305", 0xcca8 => "ECDHE-RSA-CHACHA20-POLY1305",
        0xc02b => "ECDHE-ECDSA-AES128-GCM-SHA256", 0xc02f => "ECDHE-RSA-AES128-GCM-SHA256"
      }.freeze
      MODERN, OLDER = NAMES.keys.partition { NAMES[it].start_with?("TLS_") }.each(&:freeze)
      # By id: the bits of security, and the names.
      GROUPS = {
        0x11ec => [192, "X25519MLKEM768"], 0x1d => [128, "x25519"], 0x17 => [128, "secp256r1", "P-256", "prime256v1"],
        0x18 => [192, "secp384r1", "P-384"], 0x11eb => [192, "SecP256r1MLKEM768"]
      }.freeze
      SECURITY_BITS = [0, 80, 112, 128, 192, 256].freeze

      class << self
        def version(suite) = MODERN.include?(suite) ? TLS1_3_VERSION : TLS1_2_VERSION
        def bits(suite) = NAMES[suite].include?("128") ? 128 : 256
        def describe(suite) = [NAMES[suite].dup, MODERN.include?(suite) ? +"TLSv1.3" : +"TLSv1.2", bits(suite), bits(suite)]

        # The suites of TLS 1.2 that a cipher list leaves, in order, and the security level if it sets one.
        def choose(list)
          chosen, allowed, level = [], OLDER, nil
          list.sub(/\ADEFAULT/, "ALL").split(/[:,; ]+/).each do |rule|
            operator, words = rule[/\A[-+!]?/], rule.sub(/\A[-+!]/, "").split("+")
            matching = allowed.select { (words - words_for(it)).empty? && !words.empty? }
            case rule
            when /\A@SECLEVEL=([0-5])\z/ then level = Regexp.last_match(1).to_i
            when "@STRENGTH" then chosen = chosen.partition { bits(it) > 128 }.flatten
            when /\A@|\ASUITEB/ then raise SSLError, "unsupported command in the cipher list: #{rule}"
            else
              allowed -= matching if operator == "!"
              chosen = operator.empty? ? chosen | matching : (chosen - matching) + (operator == "+" ? chosen & matching : [])
            end
          end
          [chosen.empty? ? raise(SSLError, "SSL_CTX_set_cipher_list: no cipher match") : chosen, level]
        end

        # A name after a question mark may be unknown.
        def groups(list)
          ids = list.split(%r{[:/]}).flat_map do |name|
            next GROUPS.keys if name == "DEFAULT"

            id, = GROUPS.find { |_, (_, *names)| names.any? { it.casecmp?(name.delete("?*")) } }
            id || (name.include?("?") ? [] : raise(SSLError, "unsupported group: #{name}"))
          end
          ids.empty? ? raise(SSLError, "no supported group in #{list.inspect}") : ids.uniq
        end

        private

        # The words of a cipher list that cover the suite. "RSA" means that key exchange, and "SHA256" that MAC.
        def words_for(suite)
          _, signer, cipher = (name = NAMES[suite]).split("-")
          [name, "a#{signer}", *("ECDSA" if signer == "ECDSA"), cipher, *(%w[AES AESGCM FIPS] if cipher.start_with?("AES")),
           "ALL", "HIGH", "TLSv1.2", "ECDH", "ECDHE", "EECDH", "kECDHE", "kEECDH"]
        end
      end
    end
    private_constant :Suites
  end
end
