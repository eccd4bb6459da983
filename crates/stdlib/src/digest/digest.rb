# Message digests.
module Digest
  VERSION = "3.2.1".freeze

  def self.hexencode(bytes) = Primitive.to_str(bytes).unpack1("H*")

  def self.const_missing(name)
    feature = "digest/#{name.downcase}"
    begin
      require feature
    rescue LoadError
      raise LoadError, "library not found for class Digest::#{name} -- #{feature}"
    end
    const_defined?(name, false) ? const_get(name, false) : super
  end

  # All that follows from `update`, `finish` and `reset`.
  module Instance
    def update(_text) = Primitive.digest_missing(self, "update")
    alias << update
    def reset = Primitive.digest_missing(self, "reset")
    def block_length = Primitive.digest_missing(self, "block_length")
    def digest_length = digest.bytesize
    def length = digest_length
    alias size length
    def new = dup.reset

    def digest(text = (omitted = true))
      return clone(freeze: false).__send__(:finish) if omitted

      reset
      update(text)
      digest!
    end

    def digest! = finish.tap { reset }
    def hexdigest(text = (omitted = true)) = Digest.hexencode(omitted ? digest : digest(text))
    def hexdigest! = Digest.hexencode(digest!)
    def base64digest(text = nil) = [text ? digest(text) : digest].pack("m0")
    def base64digest! = [digest!].pack("m0")
    def to_s = hexdigest
    def inspect = "#<#{Primitive.class_name(self)}: #{hexdigest}>"
    def ==(other) = Instance === other ? digest == other.digest : hexdigest == Primitive.try_str(other)

    def file(path)
      File.open(path, "rb") do |file|
        piece = +""
        update(piece) while file.read(65_536, piece)
      end
      self
    end

    private

    def finish = Primitive.digest_missing(self, "finish")
  end

  class Class
    include Instance

    def self.digest(text = (raise ArgumentError, "no data given"), *settings)
      new(*settings).digest(Primitive.to_str(text))
    end

    def self.hexdigest(*arguments) = Digest.hexencode(digest(*arguments))
    def self.base64digest(text, *settings) = [digest(text, *settings)].pack("m0")
    def self.file(path, *settings) = new(*settings).file(path)
  end

  # A built-in hash function. Its state is made on first use, since a subclass's `initialize` need not call `super`.
  class Base < Class
    def initialize_copy(original)
      @state = Primitive.digest_copy(Primitive.digest_state(original))
      self
    end

    def update(text)
      Primitive.digest_update(Primitive.digest_state(self), text)
      self
    end
    alias << update

    def reset
      Primitive.set_ivar(self, :state, nil)
      self
    end

    def digest_length = Primitive.digest_algorithm(self)[1]
    def block_length = Primitive.digest_algorithm(self)[2]

    private

    def finish = Primitive.digest_finish(Primitive.digest_state(self))
  end

  # Each algorithm's name, with the bytes in its digest and in its block.
  [["MD5", 16, 64], ["RMD160", 20, 64], ["SHA1", 20, 64], ["SHA256", 32, 64], ["SHA384", 48, 128], ["SHA512", 64, 128]]
    .each { |name, *sizes| Primitive.set_ivar(const_set(name, ::Class.new(Base)), :algorithm, [name.sub("RMD", "RIPEMD"), *sizes]) }

  # SHA-256, SHA-384 or SHA-512, chosen by length.
  class SHA2 < Class
    def initialize(bits = 256)
      algorithm = { 256 => SHA256, 384 => SHA384, 512 => SHA512 }[bits]
      @hasher = (algorithm or raise ArgumentError, "unsupported bit length: #{bits.inspect}").new
    end

    def initialize_copy(original) = @hasher = Primitive.ivar(original, :hasher).clone
    def update(text) = tap { @hasher.update(text) }
    alias << update
    def reset = tap { @hasher.reset }
    def digest_length = @hasher.digest_length
    def block_length = @hasher.block_length
    def inspect = "#<#{Primitive.class_name(self)}:#{digest_length * 8} #{hexdigest}>"

    private

    def finish = @hasher.digest!
  end
end

class Object
  private

  def Digest(name) = Digest.const_get(name.to_sym, false)
end

class << Primitive
  def digest_missing(digest, name) = raise("#{Primitive.class_name(digest)} does not implement #{name}()")

  def digest_algorithm(digest)
    owner = Primitive.class_of(digest)
    owner = owner.superclass until owner.nil? || (algorithm = Primitive.ivar(owner, :algorithm))
    algorithm or raise(NotImplementedError, "Digest::Base is an abstract class")
  end

  def digest_state(digest)
    Primitive.ivar(digest, :state) || Primitive.set_ivar(digest, :state, Primitive.digest_start(digest_algorithm(digest)[0]))
  end
end
