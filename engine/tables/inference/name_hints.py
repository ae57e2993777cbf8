"""Type hints derived from column names in English, Spanish and Portuguese."""

import re

from engine.core.text_normalization import normalize_text


def _create_word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_STOP_WORDS = _create_word_set("de del da do dos das of the la el s y e")
_CODE_WORDS = _create_word_set("id code cod codigo cd co clave key uuid guid")
_NUMBER_WORDS = _create_word_set("number num numero no nr nro n o nummer")
_STUDENT_WORDS = _create_word_set(
    "student pupil learner person participant respondent applicant user estudiante estudante est "
    "alumno alumna aluno aluna discente persona pessoa usuario aspirante candidato candidate"
)
_PERSONAL_ID_WORDS = _create_word_set(
    "matricula registration registro roll cedula dni cpf rut curp nif nie rg ra nia nis ssn upn "
    "passport pasaporte passaporte documento doc document identificacion identificacao identidad "
    "identifier identificador carnet carne legajo expediente folio prontuario studentid emplid "
    "studentnummer studentnumber name names nombre nombres nome apellido apellidos surname "
    "sobrenome firstname lastname fullname email mail correo phone telephone telefono telefone "
    "celular mobile movil"
)
# The student keys of Banner, PeopleSoft, HESA, SITS, MIDFIELD and US state systems.
_SYSTEM_ID_WORDS = _create_word_set(
    "pidm spridenid bannerid emplid husid numhus ownstu uln ucasid ucasperid mcid sid ssid sasid "
    "cwid netid stuid stuno stunum stucode stdntid studid studno sprcode scjcode studentno "
    "studentnum studentnr studentkey studentcode idstudent personid learnerid"
)
# The table name that starts a Banner field, as in SGBSTDN_PIDM.
_BANNER_TABLE_PATTERN = re.compile(r"[sgr][a-z][brtv][a-z]{4}")
_QUALIFIER_WORDS = _create_word_set(
    "full first last given family middle completo completos primer primero segundo paterno materno "
    "unique unico institucional institutional personal electronico address anon anonymous"
)
# The head noun is last in English names ("marital status") and first in Spanish and Portuguese
# ones.
_CATEGORY_SUFFIX_WORDS = _create_word_set(
    "status type mode modality category group class course programme program major degree faculty "
    "department school campus site region district county state province city country postcode zip "
    "nationality nacionality citizenship ethnicity race religion language gender sex occupation "
    "profession job qualification shift reason track section branch subject module area zone route"
)
_CATEGORY_PREFIX_WORDS = _create_word_set(
    "estado situacion situacao tipo tp modo modalidad modalidade forma via categoria grupo turma "
    "curso programa carrera titulacion facultad faculdade departamento escuela escola colegio sede "
    "centro polo regiao distrito provincia municipio comuna ciudad cidade barrio bairro pais uf "
    "cep nacionalidad nacionalidade etnia raza raca cor idioma genero sexo ocupacion ocupacao "
    "profesion profissao habilitacao habilitacoes jornada turno motivo causa seccion asignatura "
    "disciplina zona campus region area"
)
_QUANTITY_WORDS = _create_word_set(
    "age edad idade count cantidad quantidade qtd qt total sum grade grades mark marks score nota "
    "notas calificacion puntaje puntuacion pontuacao points puntos pontos average avg mean gpa "
    "promedio media rate tasa taxa ratio percent percentage pct porcentaje percentual credits "
    "creditos units hours horas days dias years anos months meses minutes income ingresos renda "
    "salary salario sueldo wage fee fees tuition cost costo custo price precio amount valor monto "
    "importe debt deuda divida balance saldo pago payment paid aid loan distance distancia km size "
    "order orden ordem rank ranking absences faltas attendance asistencia frequencia satisfaction "
    "satisfaccion satisfacao clicks population poblacion aprobados aprobadas aprovados "
    "reprobados reprobadas passed failed duration duracion duracao seconds segundos minutos"
)
_TERM_WORDS = _create_word_set(
    "term semester semestre trimester trimestre cuatrimestre period periodo cohort cohorte coorte "
    "intake presentation ciclo lectivo letivo strm"
)
_DATE_WORDS = _create_word_set(
    "date fecha data dt fec dob birthday nacimiento nascimento timestamp"
)
_FREE_TEXT_WORDS = _create_word_set(
    "comment comments remarks notes comentario comentarios observacion observaciones observacao "
    "observacoes obs suggestions sugerencias sugestoes address direccion endereco"
)


class NameHints:
    """What the words of a column name suggest about the column's content."""

    def __init__(self, column_name: str) -> None:
        separated_name = re.sub(r"(?<=[a-z])(?=[A-Z][a-zD])", " ", column_name)
        self._all_words = re.findall(r"[a-z]+", normalize_text(separated_name))
        self._content_words = [word for word in self._all_words if word not in _STOP_WORDS]
        self._content_word_set = set(self._content_words)

    @property
    def is_system_student_identifier(self) -> bool:
        """Whether the name is a student system's key: PIDM, SPRIDEN_ID, but not ADVISOR_EMPLID."""
        words = self._content_words
        if words[-1:] == ["pidm"] and _BANNER_TABLE_PATTERN.fullmatch(words[0]):
            words = words[1:]
        other_words = _CODE_WORDS | _NUMBER_WORDS | _STUDENT_WORDS | _QUALIFIER_WORDS | {"stu"}
        key_words = [word for word in words if word not in other_words]
        return not _SYSTEM_ID_WORDS.isdisjoint(("".join(words), "".join(key_words)))

    @property
    def is_student_identifier(self) -> bool:
        """Whether the whole name denotes the student: Student ID, Matrícula, Nombre del alumno."""
        if self.is_system_student_identifier:
            return True
        identifying_words = _CODE_WORDS | _STUDENT_WORDS | _PERSONAL_ID_WORDS
        has_only_identifier_words = (
            self._content_word_set <= identifying_words | _NUMBER_WORDS | _QUALIFIER_WORDS
        )
        has_student_and_id_words = bool(
            self._content_word_set & _STUDENT_WORDS
            and self._content_word_set & (_CODE_WORDS | _PERSONAL_ID_WORDS)
        )
        has_attribute_word = bool(
            self._content_word_set
            & (_CATEGORY_PREFIX_WORDS | _CATEGORY_SUFFIX_WORDS | _QUANTITY_WORDS)
        )
        return (has_only_identifier_words and bool(self._content_word_set & identifying_words)) or (
            has_student_and_id_words and not has_attribute_word
        )

    @property
    def is_identifier(self) -> bool:
        """Whether the name denotes any entity's identifier: Código programa, Nombre del tutor."""
        return (
            bool(self._content_word_set & (_CODE_WORDS | _PERSONAL_ID_WORDS | _SYSTEM_ID_WORDS))
            and not self.is_quantity
        )

    @property
    def is_quantity(self) -> bool:
        is_count = (
            bool(self._content_words)
            and self._content_words[0] in _NUMBER_WORDS
            and not self._content_word_set & _PERSONAL_ID_WORDS
        )
        return is_count or bool(self._content_word_set & _QUANTITY_WORDS)

    @property
    def is_category(self) -> bool:
        if not self._content_words:
            return False
        first_word, last_word = self._content_words[0], self._content_words[-1]
        if first_word in _CODE_WORDS or last_word in _CODE_WORDS | _SYSTEM_ID_WORDS:
            return True
        head_word = first_word if "of" in self._all_words else last_word
        return (
            head_word in _CATEGORY_SUFFIX_WORDS or first_word in _CATEGORY_PREFIX_WORDS
        ) and not self.is_quantity

    @property
    def is_term(self) -> bool:
        is_academic_year = bool(
            self._content_word_set & {"year", "ano"}
            and self._content_word_set & {"academic", "academico"}
        )
        return (is_academic_year or bool(self._content_word_set & _TERM_WORDS)) and not (
            self.is_quantity or self.is_date
        )

    @property
    def is_date(self) -> bool:
        ends_with_preposition = self._content_words[-1:] in (["on"], ["at"])
        has_date_word = bool(self._content_word_set & _DATE_WORDS) or ends_with_preposition
        return has_date_word and not (self.is_quantity or self.is_category)

    @property
    def is_free_text(self) -> bool:
        return bool(self._content_word_set & _FREE_TEXT_WORDS)
