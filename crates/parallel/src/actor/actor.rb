class Rutile::Actor
  singleton_class.undef_method :new

  def to_s = "#<#{self.class} #{index}>"
  alias inspect to_s
end

class << Primitive
  def run_actor(*arguments, actor_class, actor)
    object = actor_class.new(*arguments)
    while (request = Primitive.next_request(actor))
      Primitive.answer_request(actor, object.public_send(*request))
    end
  rescue Exception => error # rubocop:disable Lint/RescueException
    Primitive.fail_request(actor, error)
    raise
  end

  def raise_actor_crash(cause)
    raise Rutile::ActorError, "the actor crashed: #{cause.message} (#{cause.class})", cause: cause
  end

  # At the end of the program. Once every heap is stuck, nobody is left to call an actor, so it may as well end.
  def await_family_and_actors
    await_family
  rescue Exception => error # rubocop:disable Lint/RescueException
    error.class.name == "fatal" && close_actors ? retry : raise
  end
end
