class << Primitive
  # A subclass of Digest::Base that C gives a `metadata` variable uses that algorithm.
  def c_digest_namespace
    require_feature("digest")
    @c_digests ||= Digest::Base.prepend(Module.new do
      def update(text) = Primitive.c_digest(self) { |kind, state| Primitive.c_digest_update(kind, state, text) && self } || super
      alias_method :<<, :update
      def reset = Primitive.c_digest(self) { |kind, state| Primitive.c_digest_start(kind, state.replace("\0".b * state.bytesize)) && self } || super
      def digest_length = Primitive.c_digest(self) { |kind, _| Primitive.c_digest_sizes(kind)[0] } || super
      def block_length = Primitive.c_digest(self) { |kind, _| Primitive.c_digest_sizes(kind)[1] } || super
      def initialize_copy(original) = Primitive.c_digest(original) { |_, state| @c_state = state.unpack1("a*") } ? self : super

      private

      def finish = Primitive.c_digest(self) { |kind, state| Primitive.c_digest_finish(kind, state, "\0".b * digest_length).tap { reset } } || super
    end)
    Digest
  end

  def c_digest(digest)
    owner = class_of(digest)
    owner = owner.superclass until owner.nil? || (kind = ivar(owner, :"c:metadata"))
    return unless kind

    state = ivar(digest, :c_state) || c_digest_start(kind, "\0".b * c_digest_sizes(kind)[2]).tap { |new| set_ivar(digest, :c_state, new) }
    yield kind, state
  end
end
