module Signal
  module_function

  def trap(signal, command = (omitted = true), &block)
    number = Primitive.trap_number(signal)
    raise ArgumentError, "tried to create Proc object without a block" if omitted && !block

    Primitive.set_trap(number, omitted ? block : Primitive.trap_command(command))
  end
end

module Kernel
  module_function

  def trap(...) = Signal.trap(...)
end

class << Primitive
  def trap_number(signal)
    if Integer === signal
      raise ArgumentError, "invalid signal number (#{signal})" unless signal.between?(0, 64)
    else
      name = Symbol === signal ? signal.name : try_str(signal) or raise ArgumentError, "bad signal type #{class_name(signal)}"
      raise ArgumentError, "negative signal name: #{name}" if name.start_with?("-")

      name = name.delete_prefix("SIG")
      signal = Signal.list[name] or raise ArgumentError, "unsupported signal 'SIG#{name}'"
    end
    name = Signal.signame(signal)
    raise ArgumentError, "can't trap reserved signal: SIG#{name}" if %w[SEGV BUS ILL FPE VTALRM].include?(name)

    signal
  end

  def trap_command(command)
    case Symbol === command ? command.name : command
    when "", "SIG_IGN", "IGNORE" then "IGNORE"
    when "SIG_DFL", "DEFAULT" then "DEFAULT"
    when "SYSTEM_DEFAULT" then "SYSTEM_DEFAULT"
    when "EXIT" then "EXIT"
    else command
    end
  end

  def traps = @traps ||= {}

  # Gives the previous command.
  def set_trap(number, command)
    has_own_default = number == 0 || signal_raises?(number)
    command = "SYSTEM_DEFAULT" if "DEFAULT" == command && !has_own_default && Signal.signame(number) != "PIPE"
    action = case command
             when nil, "IGNORE" then :ignore
             when "DEFAULT" then has_own_default ? :raise : :ignore
             when "SYSTEM_DEFAULT" then :system
             else :handle
             end
    set_signal_action(number, action) unless number == 0
    previous = traps.fetch(number) { has_own_default ? "DEFAULT" : ("SYSTEM_DEFAULT" unless Signal.signame(number) == "PIPE") }
    traps[number] = command
    previous
  end

  def dispatch_signal(number)
    case command = traps.fetch(number, "DEFAULT")
    when nil, "IGNORE", "SYSTEM_DEFAULT" then nil
    when "EXIT" then Kernel.exit
    # Queued rather than raised, so that `handle_interrupt` can hold it back.
    when "DEFAULT" then thread_interrupt(Thread.main, number == 2 ? Interrupt.new("") : SignalException.new(number)) unless number == 0
    when String then main_object.instance_eval(command)
    else command.call(number)
    end
  end
end
