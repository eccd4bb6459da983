module PG
  # Hashing a password for `ALTER ROLE`, so that its text reaches neither the server nor its logs.
  class Connection
    def self.encrypt_password(password, user) = Primitive.pg_md5_secret(Primitive.pg_sql_text(password), Primitive.pg_sql_text(user))

    def encrypt_password(password, user, algorithm = nil)
      password, user = text(password), text(user)
      case algorithm = Primitive.to_str(algorithm || exec("SHOW password_encryption").getvalue(0, 0))
      when "md5", "on", "off" then Connection.encrypt_password(password, user)
      when "scram-sha-256"
        rounds = parameter_status("scram_iterations") || "4096"
        raise Error, "scram_iterations = #{rounds} is not supported" unless rounds == "4096"

        Primitive.pg_scram_secret(Primitive.pg_sql_text(password))
      else raise Error, %(unrecognized password encryption algorithm "#{algorithm}")
      end
    end
  end
end
