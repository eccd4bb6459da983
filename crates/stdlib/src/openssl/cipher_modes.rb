# The state of a message in each of AES's modes.
module OpenSSL
  class Cipher
    BLOCK = 16

    class Mode
      IV_LEN = BLOCK

      attr_accessor :key, :encrypts, :pads

      def initialize
        @pads = true
        start("\0".b * BLOCK)
      end
    end

    # The modes that take whole blocks, with PKCS #7 padding.
    class Blocks < Mode
      def start(iv)
        @iv = iv
        reset
      end

      def reset
        @chain = @iv
        @pending = "".b
      end

      def update(data)
        text = @pending + data.b
        # Until `final`, any last block may be the one with the padding.
        ready = [pads && !encrypts ? text.size - 1 : text.size, 0].max / BLOCK * BLOCK
        @pending = text[ready..]
        convert(text[0, ready])
      end

      def final
        last = @pending
        @pending = "".b
        last += (BLOCK - last.size).chr * (BLOCK - last.size) if pads && encrypts
        raise CipherError, "cipher final failed: wrong final block length" if last.size != (pads ? BLOCK : 0)

        pads && !encrypts ? unpadded(convert(last)) : convert(last)
      end

      private

      def unpadded(block)
        count = block.getbyte(-1)
        raise CipherError, "cipher final failed: bad decrypt" unless count > 0 && block.end_with?(count.chr * count)

        block[0, BLOCK - count]
      end
    end

    class ECB < Blocks
      IV_LEN = 0

      private def convert(text) = Primitive.aes_ecb(key, text, encrypts)
    end

    class CBC < Blocks
      private def convert(text)
        output = Primitive.aes_cbc(key, text, encrypts, @chain)
        @chain = (encrypts ? output : text)[-BLOCK..] unless text.empty?
        output
      end
    end

    class CTR < Mode
      def start(iv)
        @iv = iv
        @offset = 0
      end

      # Only a new iv takes the counter back, so no key stream is used twice by accident.
      def reset = @offset += -@offset % BLOCK
      def update(data) = Primitive.aes_ctr(key, data, @iv, @offset).tap { @offset += data.bytesize }
      def final = "".b
    end

    # The text is converted as it comes, and kept for the tag.
    class GCM < Mode
      IV_LEN = 12
      FIRST_COUNTER = "\0\0\0\2".b.freeze

      def initialize
        super
        @iv = nil
      end

      def initialize_copy(_other) = @plain = @plain.dup

      def start(iv)
        @iv = iv
        @plain = "".b
        @associated = "".b
      end

      # A message that has begun spends its iv.
      def reset = (start(nil) unless @plain.empty?)

      def associate(data)
        raise CipherError, "couldn't set additional authenticated data: it must precede the text" unless @iv && @plain.empty?

        @associated += data.b
      end

      def update(data)
        output = Primitive.aes_ctr(key, data, nonce + FIRST_COUNTER, @plain.bytesize)
        @plain.append_as_bytes(encrypts ? data : output)
        output
      end

      def final
        actual = Primitive.aes_gcm_tag(key, @plain, nonce, @associated)
        expected = @expected
        @expected = nil
        @tag = (actual if encrypts)
        start(nil)
        return "".b if encrypts || (expected && Primitive.secrets_equal?(expected, actual[0, expected.size]))

        raise AuthTagError, "AEAD authentication tag verification failed"
      end

      def tag(length)
        raise CipherError, "retrieving the authentication tag failed" unless @tag && !@iv && length.between?(1, BLOCK)

        @tag[0, length]
      end

      def expect_tag(tag)
        raise CipherError, "unable to set AEAD tag: invalid tag" unless !encrypts && tag.size.between?(1, BLOCK)

        @expected = tag
      end

      private def nonce = @iv || raise(CipherError, "iv not set: each message needs a new one")
    end

    MODES = { "cbc" => CBC, "ctr" => CTR, "ecb" => ECB, "gcm" => GCM }.freeze
    private_constant :BLOCK, :Mode, :Blocks, :CBC, :CTR, :ECB, :GCM, :MODES
  end
end
