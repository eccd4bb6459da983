# The half of the debug gem that it has in C, which reads CRuby's internals.
module DEBUGGER__
  SO_VERSION = defined?(VERSION) ? VERSION : "1.11.1"

  def self.frame_depth = Primitive.program_depth

  # Without the frame that asks. Built-in methods have none.
  def self.capture_frames(skipped_folder)
    frames = Primitive.program_frames.drop(1)
    frames.each_with_index.filter_map do |(location, receiver, binding, code, owner), index|
      next if skipped_folder && location.absolute_path&.start_with?(skipped_folder)

      FrameInfo.new(location, receiver, binding, RubyVM::InstructionSequence.__send__(:holding, code), owner, frames.size - index)
    end
  end
end

module ObjectSpace
  def self.each_iseq = Primitive.all_code.each { |code| yield RubyVM::InstructionSequence.__send__(:holding, code) }.then { nil }
  def self.count_iseq = Primitive.all_code.size
end
