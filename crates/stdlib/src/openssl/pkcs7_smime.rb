module OpenSSL
  class PKCS7
    # The part of MIME that S/MIME needs.
    module Mime
      TEXT_HEADER = "Content-Type: text/plain\r\n\r\n".freeze

      class << self
        def canonical(data, flags) = flags.anybits?(BINARY) ? data : "#{TEXT_HEADER if flags.anybits?(TEXT)}#{data.gsub(/(?<!\r)\r*+\n/n, "\r\n")}".b

        def payload(content, flags)
          return content.dup if flags.nobits?(TEXT)

          type, body = split(content)
          type.match?(%r{\Atext/plain\s*(;|\z)}in) ? body : raise(PKCS7Error, "invalid mime type")
        end

        # `[content_type, body]`
        def split(entity)
          head, _, body = entity.partition(/(?:\A|\r?\n)\r?\n/n)
          [head.gsub(/\r?\n[ \t]+/n, " ")[/^content-type:\s*([^\r\n]*)/in, 1] || raise(PKCS7Error, "no content type"), body]
        end

        def parts(type, body)
          boundary = type[/boundary="([^"]+)"/in, 1] || type[/boundary=([^\s;]+)/in, 1] or raise PKCS7Error, "no multipart boundary"
          "\n#{body}".b.split(/\r?\n--#{Regexp.escape(boundary)}(?:--)?[ \t]*(?:\r?\n|\z)/n, -1)[1...-1]
        end

        def attachment(name, type, message)
          %(Content-Disposition: attachment; filename="#{name}"\nContent-Type: application/x-pkcs7-#{type}; name="#{name}"\n) +
            "Content-Transfer-Encoding: base64\n\n#{[message.to_der].pack("m48")}\n"
        end
      end
    end
    private_constant :Mime

    class << self
      def read_smime(source)
        type, body = Mime.split(Primitive.pem_source(source))
        if type.match?(%r{\Amultipart/signed\b}in)
          content, signature, *extra = Mime.parts(type, body)
          raise PKCS7Error, "no multipart body failure" unless signature && extra.empty?

          type, body = Mime.split(signature)
        end
        raise PKCS7Error, "invalid mime type" unless type.match?(%r{\Aapplication/(x-)?pkcs7-#{content ? "signature" : "mime"}\b}in)

        new(body.unpack1("m")).tap { Primitive.set_ivar(it, :data, content && Mime.canonical(content, 0)) }
      end

      def write_smime(message, data = nil, flags = 0)
        data ||= Primitive.openssl_check(message, PKCS7).data
        return write_detached(message, Mime.canonical(Primitive.pem_source(data), flags.to_i)) if data && (message.detached? || flags.to_i.anybits?(DETACHED))

        kind = message.type == :enveloped ? "enveloped-data" : message.signers.empty? ? "certs-only" : "signed-data"
        "MIME-Version: 1.0\n#{Mime.attachment("smime.p7m", "mime; smime-type=#{kind}", message)}".b
      end

      private

      def write_detached(message, content)
        boundary = "----#{Random.random_bytes(16).unpack1("H*").upcase}"
        digests = message.signers.map { Primitive.ivar(it, :digest).downcase.sub(/sha(?!1\z)/, "sha-") }.uniq.join(",")
        head = %(MIME-Version: 1.0\nContent-Type: multipart/signed; protocol="application/x-pkcs7-signature"; micalg="#{digests}"; boundary="#{boundary}"\n)
        # The line break before a boundary is not the content's, and must not take a last CR from that.
        "#{head}\n--#{boundary}\n".b + content + "\r\n--#{boundary}\n#{Mime.attachment("smime.p7s", "signature", message)}--#{boundary}--\n\n"
      end
    end
  end
end
